"""The six output types: which values each allows, and how people and models write them."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from judgeflow.accents import composed

if TYPE_CHECKING:
    import pyarrow as pa

Output = Literal["boolean", "categorical", "multi_label", "count", "discrete", "percentage"]
Value = bool | str | list[str] | int | float

MAX_COUNT = 10**9
BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0", "pass"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0", "fail"], False),
    # A spreadsheet saves TRUE and FALSE in its own language.
    **dict.fromkeys(["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], True),
    **dict.fromkeys(["falsch", "faux", "falso", "onwaar"], False),
}
NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,3})?)\s*(%?)", re.IGNORECASE | re.ASCII)
THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# The minus sign, and the full-width forms that a CJK keyboard types.
_AS_ASCII = {ord("−"): "-", **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}}


def fold_label(label: str) -> str:
    """The spelling under which ` No Impact` and `no_impact` are one label."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", composed(label.strip().casefold()))


@dataclass(frozen=True)
class Scale:
    """The values that a metric can take."""

    output: Output
    labels: tuple[str, ...] = ()
    range: tuple[int, int] | None = None

    @property
    def is_numeric(self) -> bool:
        return self.output in ("count", "discrete", "percentage")

    @property
    def score_name(self) -> Literal["macro_f1", "rmse"]:
        return "rmse" if self.is_numeric else "macro_f1"

    @property
    def bounds(self) -> tuple[int, int]:
        return self.range or (0, 1 if self.output == "percentage" else MAX_COUNT)

    @property
    def arrow_type(self) -> "pa.DataType":
        import pyarrow as pa

        return {
            "boolean": pa.bool_(),
            "categorical": pa.string(),
            "multi_label": pa.list_(pa.string()),
            "percentage": pa.float64(),
        }.get(self.output, pa.int64())

    @property
    def allowed(self) -> str:
        """The allowed values in words, for prompts and error messages."""
        labels = ", ".join(json.dumps(label, ensure_ascii=False) for label in self.labels)
        return {
            "boolean": "true or false",
            "categorical": f"one of {labels}",
            "multi_label": f"a list of any of {labels}, or [] for none",
            "count": "a whole number, 0 or more",
            "discrete": f"a whole number from {self.bounds[0]} to {self.bounds[1]}",
            "percentage": "a fraction from 0 to 1, such as 0.85 for 85%",
        }[self.output]

    def parse(self, written: object) -> Value:
        """Read a value as typed in a cell, returned by a function or found in a reply.

        Raises `ValueError`, with the remedy, for anything off the scale: nothing is clamped or guessed.
        """
        value: Value | None
        if self.output == "multi_label":
            value = self._label_set(written)
        elif self.output == "boolean":
            value = BOOLEANS.get(str(written).translate(_AS_ASCII).strip().casefold().removesuffix("."))
        elif self.output == "categorical":
            value = self._label(written)
        else:
            value = self._number(str(written).translate(_AS_ASCII).strip())
        if value is None:
            raise ValueError(f"{str(written)[:60]!r} is not {self.allowed}")
        return value

    def format(self, value: Value | None) -> str:
        """Write a value so that `parse` reads it back; no value is an empty cell."""
        if value is None:
            return ""
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        return {fold_label(label): label for label in self.labels}

    def _label(self, written: object) -> str | None:
        if written is None:
            return None
        text = fold_label(str(written))
        # Spreadsheets and data frames turn the label 1 into 1.0.
        return self._by_spelling.get(text) or self._by_spelling.get(text.removesuffix(".0"))

    def _label_set(self, written: Any) -> list[str] | None:
        if isinstance(written, str):
            written = self._split(written.strip())
        if not isinstance(written, list | tuple | set | frozenset):
            return None
        found = {self._label(item) for item in written}
        return None if None in found else [label for label in self.labels if label in found]

    def _split(self, text: str) -> Any:
        if self._label(text):
            return [text]
        if text.startswith("[") and text.endswith("]"):
            try:
                return json.loads(text)
            except (ValueError, RecursionError):
                # As Python and NumPy print lists: ['a', 'b'] and ['a' 'b'].
                return [item.strip().strip("'\"") for item in re.split(r"[,;]|(?<=')\s+(?=')", text[1:-1])]
        items = re.split(r"[;\n]" if re.search(r"[;\n]", text) else r"[,|]", text)
        return [item for item in items if item.strip()] or None

    def _number(self, text: str) -> int | float | None:
        match = NUMBER.fullmatch(text)
        if not match or (match[2] and self.output != "percentage"):
            return None
        low, high = self.bounds
        if high >= 1000 and THOUSANDS.fullmatch(text):
            raise ValueError(f"{text!r} may be a fraction or thousands; write the digits alone")
        number = float(match[1].replace(",", "."))
        if match[2]:
            number = round(number / 100, 12)
        if not low <= number <= high:
            return None
        if self.output == "percentage":
            return abs(number)
        return int(number) if number.is_integer() else None
