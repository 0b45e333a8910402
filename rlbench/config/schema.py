"""From a plain config to typed settings, with errors that name the key, the cause and the fix."""

import dataclasses
import functools
import typing
from typing import TYPE_CHECKING, Any

import pydantic

from rlbench import registry
from rlbench.config.overrides import GROUPS
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, suggest
from rlbench.runs.settings import General, Settings
from rlbench.usercode.references import TARGET

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

MAX_PROBLEMS = 5  # in one error
_NUMBERS = (int, float, int | None, float | None)
_USERS_FIELDS = {"target", "kwargs"}  # of settings that stand for a class of the user's


def to_settings(config: dict[str, Any]) -> Settings:
    """Check a whole config, and return it as settings."""
    general = validate(General, {k: v for k, v in config.items() if k not in GROUPS}, "")
    groups = {group: to_group(group, config.get(group)) for group in GROUPS}
    return Settings(**vars(general), **groups)


def to_group(group: str, config: Any) -> Any:
    """Check one group's keys, and return them as the settings of its option."""
    if not isinstance(config, dict):
        raise InputError(f"{group}: must be a group of keys, and is {config!r}.")
    return validate(class_of(group, config), config, f"{group}.")


def own_keys(group: str, config: dict[str, Any]) -> set[str]:
    """Return the keys that are rlbench's in a group that names a class of the user's."""
    return _fields(class_of(group, config)).keys() - _USERS_FIELDS


def validate(schema: Any, config: dict[str, Any], prefix: str) -> Any:
    """Return `config` as an instance of a dataclass. `prefix` goes before its keys in errors."""
    try:
        return _adapter(schema).validate_python(_gather_kwargs(schema, config, prefix))
    except pydantic.ValidationError as error:
        lines = dict.fromkeys(_explain(schema, problem, prefix) for problem in error.errors())
        raise InputError("\n".join(list(lines)[:MAX_PROBLEMS])) from None


def class_of(group: str, config: dict[str, Any]) -> Any:
    """Return the settings class of the option that a group's keys name."""
    if group == "env":
        return EnvSettings
    key = "family" if group == "algo" else "name"
    if key not in config:
        raise InputError(_missing(f"{group}.{key}"))
    entries = registry.GROUPS[group]
    if (choice := str(config[key])) not in entries:
        raise InputError(f"{group}.{key}: there is no '{choice}'. {suggest(choice, entries)}")
    return registry.load(entries[choice].settings)


@functools.cache
def _adapter(schema: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(schema)


@functools.cache
def _fields(hint: Any) -> dict[str, Any]:
    """Return the type of each field of a dataclass, which may be optional. Others have none."""
    options = typing.get_args(hint) if type(None) in typing.get_args(hint) else (hint,)
    for schema in filter(dataclasses.is_dataclass, options):
        hints = typing.get_type_hints(schema)
        return {field.name: hints[field.name] for field in dataclasses.fields(schema)}
    return {}


def _gather_kwargs(schema: Any, config: Any, prefix: str) -> Any:
    """Beside a `_target_`, the keys that are not ours belong to the user's constructor."""
    fields = _fields(schema)
    if not fields or config is None:
        return config
    is_users = fields.keys() >= _USERS_FIELDS
    if is_users and not (isinstance(config, dict) and config.get(TARGET)):
        raise InputError(f"{prefix}{TARGET}: name your own, as in {prefix}{TARGET}=my_module.Name")
    if not isinstance(config, dict):
        return config

    ours: dict[str, Any] = {}
    kwargs: dict[str, Any] = {}
    for key, value in config.items():
        if is_users and (key not in fields or key in _USERS_FIELDS):
            kwargs[key] = value
        elif isinstance(value, bool) and fields.get(key) in _NUMBERS:  # Pydantic takes true for 1.
            raise InputError(f"{prefix}{key}: must be a number; got {str(value).lower()}.")
        else:
            ours[key] = _gather_kwargs(fields.get(key), value, f"{prefix}{key}.")
    return ours | {"target": kwargs.pop(TARGET), "kwargs": kwargs} if is_users else ours


def _explain(schema: Any, problem: "ErrorDetails", prefix: str) -> str:
    location = [str(part) for part in problem["loc"]]
    key = prefix + ".".join(part for part in location if part != "str" and "[" not in part)
    if problem["type"] in ("unexpected_keyword_argument", "invalid_key"):
        for part in location[:-1]:
            schema = _fields(schema).get(part, schema)
        known = [*_fields(schema), *(GROUPS if schema is General else ())]
        return f"{key}: unknown key. {suggest(location[-1], known)}"
    if problem["type"] == "missing":
        return _missing(key)
    cause = problem["msg"].replace("Input should", "must").replace("a valid ", "a ")
    example = ", such as [64,64]" if problem["type"] == "list_type" else ""
    return (
        f"{key}: {cause.replace('a integer', 'an integer')}{example}; got {problem['input']!r:.80}."
    )


def _missing(key: str) -> str:
    return f"{key}: missing. Give it a value: rlbench's own keys cannot be removed or left out."
