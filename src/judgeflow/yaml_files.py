"""Read the YAML files that users write into typed models."""

from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from judgeflow.errors import InputError, did_you_mean

Model = TypeVar("Model", bound=BaseModel)

MAX_YAML_BYTES = 2**21
MAX_YAML_NODES = 200_000


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the model to type, so that labels such as `no` and `007` survive."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        # JSON, which is also YAML, writes an emoji as two escaped halves.
        return str(super().construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_YAML_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return parse_yaml(content, str(path))


def parse_yaml(content: bytes | str, source: str) -> dict[str, Any]:
    if len(content) > MAX_YAML_BYTES:
        raise InputError(f"{source} is over the {MAX_YAML_BYTES // 2**20} MB limit for YAML files. Check the path.")
    try:
        loader = _TextLoader(content)
        root = loader.get_single_node()
        _refuse_alias_flood(root)
        data = loader.construct_document(root) if root else None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{source}{line}: not valid YAML ({error.problem}). "
            "Check the indentation, and put text that holds ': ' or starts with a bracket in quotes."
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid YAML ({error}). Save it as plain UTF-8 text.") from None
    if not isinstance(data, dict | None):
        raise InputError(f"{source}: expected lines of `key: value`.")
    return data or {}


def _refuse_alias_flood(root: yaml.Node | None) -> None:
    """A few aliases of aliases can stand for billions of values."""
    pending: list[Any] = [root]
    for _ in range(MAX_YAML_NODES):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, yaml.MappingNode):
            pending.extend(value for _, value in node.value)
        elif isinstance(node, yaml.SequenceNode):
            pending.extend(node.value)
    raise ValueError(f"it expands to over {MAX_YAML_NODES:,} values")


def checked(model: type[Model], data: Mapping[str, Any], source: str) -> Model:
    """Build a model, or raise every problem at once in plain words."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [describe_problem(problem, model.model_fields) for problem in error.errors()]
        raise InputError("\n".join(f"{source}: {problem}" for problem in dict.fromkeys(problems))) from None


def describe_problem(problem: Mapping[str, Any], known_keys: Iterable[str] = ()) -> str:
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    match problem["type"]:
        case "extra_forbidden":
            hint = did_you_mean(str(problem["loc"][-1]), known_keys)
            return f"unknown key {key!r}.{hint or ' Remove it.'}"
        case "missing":
            return f"{key!r} is missing. Add it."
        case "value_error":
            return f"{key}{': ' if key else ''}{problem['ctx']['error']}"
        case _:
            # Pydantic's "Input should" would read as the field of that name.
            rule = problem["msg"].replace("Input should", "it should", 1)
            return f"{key}: {rule}, not {str(problem['input'])[:60]!r}."
