"""Write a metric as YAML that people can read and edit."""

import os
from pathlib import Path
from typing import Any

import yaml

from judgeflow.metrics.metric import Metric

WIDTH = 110
_FROM_INPUTS = ("shape", "reference", "uses_output")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        # YAML would take these for line breaks anywhere but in double quotes.
        style = '"' if any(mark in text for mark in "\x85\u2028\u2029") else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_items(self, items: list[Any]) -> yaml.Node:
        flat = not any(isinstance(item, dict) for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=flat)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_items)


def metric_yaml(metric: Metric, folder: Path = Path()) -> str:
    """The text of a metric file that is to sit in `folder`. Defaults are left out, and inputs are written in full."""
    return yaml.dump(_keys(metric, folder), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=WIDTH)


def _keys(metric: Metric, folder: Path) -> dict[str, Any]:
    keys = metric.model_dump(mode="json", exclude_defaults=True, exclude={"scorer_hash", "scorer_folder"})
    keys |= {"name": metric.name, "level": metric.level, "shape": metric.shape}
    if metric.scorer_folder and (relative := os.path.relpath(metric.scorer_folder, folder)) != ".":
        keys["scorer_folder"] = relative
    if metric.inputs:
        keys = {key: value for key, value in keys.items() if key not in _FROM_INPUTS}
        keys["inputs"] = [_keys(part, folder) for part in metric.inputs]
    return {key: keys[key] for key in Metric.model_fields if key in keys}
