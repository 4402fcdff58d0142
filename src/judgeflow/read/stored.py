"""Put a stream of Arrow tables in the store as one Parquet file, named by its content."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from itertools import chain

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from judgeflow.drafts import draft_file
from judgeflow.store import Store
from judgeflow.validate.snapshot import ROW_GROUP_BYTES, ROW_GROUP_ROWS


def store_tables(
    store: Store, tables: Iterator[pa.Table], key_of: Callable[[str], str], unhashed: Collection[str] = ()
) -> str:
    """Return the hash, which does not depend on where the tables were cut. There must be at least one."""
    first = next(tables)
    digests = {name: hashlib.sha256() for name in first.column_names if name not in unhashed}
    with draft_file() as draft:
        with pq.ParquetWriter(draft, first.schema, use_dictionary=False, write_statistics=False) as writer:
            for rows in chain([first], tables):
                fitting = max(ROW_GROUP_BYTES * rows.num_rows // rows.nbytes, 1)
                writer.write_table(rows, row_group_size=min(ROW_GROUP_ROWS, fitting))
                for name, digest in digests.items():
                    digest.update(orjson.dumps(rows[name].to_pylist())[1:-1] + b",")
        layout = [(field.name, str(field.type)) for field in first.schema]
        whole = hashlib.sha256(orjson.dumps([layout, [each.hexdigest() for each in digests.values()]])).hexdigest()[:20]
        if not store.exists(key_of(whole)):
            store.write(key_of(whole), draft)
    return whole
