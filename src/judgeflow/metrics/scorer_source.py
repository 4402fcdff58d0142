"""Fingerprint a scorer's code without running it."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path


def scorer_hash(scorer: str, folder: str | None) -> str | None:
    """A hash of the scorer's module and the project's modules that it imports; comments and layout do not count."""
    module = scorer.partition(":")[0]
    project = [Path(folder or "."), Path()]
    own_root = Path(__file__).absolute().parents[2]
    home = next((root for root in (*project, own_root, *map(Path, sys.path)) if _file(module, [root])), None)
    if home is None:
        return None
    if home == own_root or home.name in ("site-packages", "dist-packages") or home == Path(os.__file__).parent:
        roots, follow = [home], False
    else:
        roots, follow = [*project, home], True
    hashes: dict[str, str] = {}
    pending = [module]
    while pending:
        if (name := pending.pop()) not in hashes and (path := _file(name, roots)):
            package = name if path.name == "__init__.py" else name.rpartition(".")[0]
            hashes[name], imports = _read(path.read_bytes(), package)
            pending.extend([*imports, name.rpartition(".")[0]] if follow else ())
    return hashlib.sha256(repr(sorted(hashes.items())).encode()).hexdigest()[:16]


def holds_module(folder: Path, scorer: str) -> bool:
    return _file(scorer.partition(":")[0], [folder]) is not None


def _file(module: str, roots: Sequence[Path]) -> Path | None:
    stem = module.replace(".", "/")
    candidates = (root / name for root in roots for name in (f"{stem}/__init__.py", f"{stem}.py"))
    return next((path for path in candidates if module and os.access(path, os.R_OK)), None)


@lru_cache(maxsize=512)
def _read(source: bytes, package: str) -> tuple[str, tuple[str, ...]]:
    try:
        tree = ast.parse(source)
        return hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), tuple(_imports(tree, package))
    except (SyntaxError, ValueError, RecursionError):
        return hashlib.sha256(source).hexdigest(), ()


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.split(".")
            above = parents[: len(parents) - node.level + 1] if node.level else []
            base = ".".join(filter(None, [*above, node.module]))
            yield base
            yield from (f"{base}.{alias.name}".lstrip(".") for alias in node.names)
