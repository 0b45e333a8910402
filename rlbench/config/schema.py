"""From a plain config to typed settings, with errors that name the key, the cause and the fix."""

import dataclasses
import functools
import typing
from typing import Any

import pydantic

from rlbench import registry
from rlbench.config.overrides import GROUPS
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, suggest
from rlbench.runs.settings import General, Settings


def to_settings(config: dict[str, Any]) -> Settings:
    general = validate(General, {k: v for k, v in config.items() if k not in GROUPS}, "")
    groups = {group: to_group(group, config.get(group)) for group in GROUPS}
    return Settings(**vars(general), **groups)


def to_group(group: str, config: Any) -> Any:
    if not isinstance(config, dict):
        raise InputError(f"{group}: must be a group of keys, and is {config!r}.")
    if group == "env":
        return validate(EnvSettings, config, "env.")
    key, entries = "family" if group == "algo" else "name", registry.GROUPS[group]
    if (choice := str(config.get(key))) not in entries:
        raise InputError(f"{group}.{key}: there is no '{choice}'. {suggest(choice, entries)}")
    return validate(registry.load(entries[choice].settings), config, f"{group}.")


def validate(schema: Any, config: dict[str, Any], prefix: str) -> Any:
    try:
        return _adapter(schema).validate_python(_gather_kwargs(schema, config, prefix))
    except pydantic.ValidationError as error:
        lines = dict.fromkeys(_explain(schema, problem, prefix) for problem in error.errors())
        raise InputError("\n".join(list(lines)[:5])) from None


@functools.cache
def _adapter(schema: Any) -> Any:
    return pydantic.TypeAdapter(schema)


@functools.cache
def _fields(schema: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(schema):
        return {}
    hints = typing.get_type_hints(schema)
    return {field.name: hints[field.name] for field in dataclasses.fields(schema)}


def _gather_kwargs(schema: Any, config: Any, prefix: str) -> Any:
    """Beside a `_target_`, the keys that are not ours belong to the user's constructor."""
    fields = _fields(schema)
    if not fields or not isinstance(config, dict):
        return config
    for key, hint in fields.items():  # pydantic would take true for 1
        if isinstance(config.get(key), bool) and hint in (int, float, int | None, float | None):
            raise InputError(f"{prefix}{key}: must be a number; got {str(config[key]).lower()}.")
    config = {k: _gather_kwargs(fields.get(k), v, f"{prefix}{k}.") for k, v in config.items()}
    if not {"target", "kwargs"} <= set(fields):
        return config
    if not (target := config.pop("_target_", None)):
        raise InputError(f"{prefix}_target_: name your own, as in {prefix}_target_=my_module.Name")
    ours = {key: config.pop(key) for key in fields.keys() - {"target", "kwargs"} if key in config}
    return ours | {"target": target, "kwargs": config}


def _explain(schema: Any, problem: Any, prefix: str) -> str:
    location = [str(part) for part in problem["loc"]]
    key = prefix + ".".join(part for part in location if part != "str" and "[" not in part)
    if problem["type"] in ("unexpected_keyword_argument", "invalid_key"):
        for part in location[:-1]:
            schema = _fields(schema).get(part, schema)
        known = [*_fields(schema), *(GROUPS if schema is General else ())]
        return f"{key}: unknown key. {suggest(location[-1], known)}"
    if problem["type"] == "missing":
        return f"{key}: missing. Give it a value."
    cause = problem["msg"].replace("Input should", "must").replace("a valid ", "a ")
    example = ", such as [64,64]" if problem["type"] == "list_type" else ""
    return (
        f"{key}: {cause.replace('a integer', 'an integer')}{example}; got {problem['input']!r:.80}."
    )
