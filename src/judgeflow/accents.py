"""One spelling for text, however its accents are stored."""

import re
import unicodedata

# Normalising sorts the marks on each letter, in quadratic time. No language stacks this many.
_PILE_OF_MARKS = re.compile(r"[^\w\x00-\x7f]{64}")


def composed(text: str) -> str:
    return text if text.isascii() or _PILE_OF_MARKS.search(text) else unicodedata.normalize("NFC", text)


def decomposed(text: str) -> str:
    """Plain letters with their marks apart, as in NFKD. Letter by letter, so that no pile of marks is sorted."""
    return text if text.isascii() else "".join(unicodedata.normalize("NFKD", letter) for letter in text)
