"""How large a dataset may be. Each limit is far above real use, and is there to refuse a wrong file quickly."""

from judgeflow.errors import InputError

MAX_FILE_BYTES = 20 * 10**9
# Workbooks and JSON objects cannot be read in pieces.
MAX_WHOLE_BYTES = 500 * 10**6
MAX_SHEET_CELLS = 50 * 10**6
MAX_ROW_CHARACTERS = 50 * 10**6
MAX_CELL_BYTES = 10 * 10**6
MAX_COLUMNS = 2000
MAX_NESTING = 100


def size_in_words(size: int) -> str:
    return f"{size / 10**9:,.3g} GB" if size >= 10**9 else f"{size / 10**6:,.3g} MB"


def check_size(name: str, size: int, limit: int, remedy: str = "Split it into smaller files.") -> None:
    if size > limit:
        raise InputError(f"{name} holds more than the limit of {size_in_words(limit)}. {remedy}")


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns. Keep the ones that you need.")
