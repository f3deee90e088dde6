"""The JSON Schema of a spec file, for completion and marks in an editor.

It never marks what the loader accepts. The loader refuses more, such as an empty range.
"""

from typing import Any

from seedwise.orchestrator.spec.schema import SpecFile, Training
from seedwise.search_spaces.grammar import KINDS, RANGES

_PARAMETER = {"$ref": "#/$defs/Parameter"}
_SCALAR = ["string", "number", "boolean"]  # where text is wanted, any of these is taken as text
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_MEANINGS = {
    "uniform": "Search the numbers from low to high.",
    "loguniform": "Search the numbers from low to high, on a logarithmic scale.",
    "int": "Search the whole numbers from low to high, both included.",
    "logint": "Search the whole numbers from low to high, on a logarithmic scale.",
    "choice": "Search these values.",
    "grid": "Compare these values: each becomes a variant.",
    "value": "A plain value, even if it is a mapping.",
}


def json_schema() -> dict[str, Any]:
    schema = _with_bounds(SpecFile.model_json_schema())
    keys = schema["properties"]
    schema["$defs"]["Parameter"] = _parameter()
    mapping = {"type": ["object", "null"], "additionalProperties": _PARAMETER}
    command = {"type": ["array", "null"], "minItems": 1, "items": {"type": _SCALAR}}
    _replace(keys["command"], command)
    _replace(keys["params"], mapping)
    variant = mapping | {"properties": {key: keys[key] for key in Training.model_fields}}
    _replace(keys["variants"], mapping | {"additionalProperties": variant})
    for key in ("name", "baseline"):
        _replace(keys[key], {"type": [*_SCALAR, "null"]})
    named = {"enum": ["mean", "mean_minus_sd", "lower_tail"]}
    _replace(keys["objective"], {"anyOf": [named, {"$ref": "#/$defs/Objective"}]})
    _replace(keys["sampler"], {"anyOf": [{"enum": keys["sampler"]["enum"]}, {"type": "string"}]})
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "anyOf": [{"required": schema.pop("required")}, {"required": ["extends"]}],
        **schema,
        "title": "seedwise spec",
    }


def _with_bounds(node: Any) -> Any:
    """Pydantic leaves its own names on the bounds of a field that has a validator."""
    if isinstance(node, dict):
        return {_BOUNDS.get(key, key): _with_bounds(value) for key, value in node.items()}
    return list(map(_with_bounds, node)) if isinstance(node, list) else node


def _replace(key: dict[str, Any], shape: dict[str, Any]) -> None:
    for name in key.keys() - {"description", "title"}:
        del key[name]
    key |= shape


def _parameter() -> dict[str, Any]:
    bounds = {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}
    listed = {"type": "array", "items": _PARAMETER, "minItems": 1}
    shapes: dict[str, dict[str, Any]] = {**dict.fromkeys(RANGES, bounds), "value": {}}
    kinds = {kind: shapes.get(kind, listed) | {"description": _MEANINGS[kind]} for kind in KINDS}
    others = {
        "step": {"description": "The distance between a range's values."},
        "when": {"description": "Set only for these values of others, as in {optimizer: [sgd]}."},
    }
    return {
        "description": "A value, a dimension such as {loguniform: [1e-5, 1e-2]}, or a group.",
        "properties": kinds | others,
        "additionalProperties": _PARAMETER,
        "dependencies": {
            kind: {"propertyNames": {"enum": [kind, "when", *["step"] * (kind in RANGES)]}}
            for kind in KINDS
        },
    }
