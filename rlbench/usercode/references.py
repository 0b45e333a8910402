"""The code that a stored config, policy or checkpoint names, and whether the user allows it.

An environment variable that it would read counts as code, since its value could be sent anywhere.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rlbench.errors import InputError
from rlbench.usercode import arguments

VARIABLE = "RLBENCH_TRUST"
TARGET = "_target_"  # in a block, the class that the block's other keys are for
# The other keys that hold one import path.
CODE_KEYS = ("env.entry_point", "env.native", "env.descriptors", "algo.policy")
# What our own options name, and those of Gymnasium's wrappers that open no file or window.
_BUILT_IN = {
    "env.id": r"[^:]*|gymnasium_robotics:[\w./-]+|minigrid:MiniGrid-[\w-]+",
    "env.entry_point": (
        r"mpe2\.simple\w*_v\d+[.:]parallel_env"
        r"|minatar\.gym[.:]BaseEnv"
        r"|rlbench\.envs\.bakery[.:](Bakery|Bakeries)"
    ),
    "env.wrappers": (
        r"gymnasium\.wrappers[.:](?!RecordVideo|HumanRendering)[A-Z]\w*"
        r"|minigrid\.wrappers[.:]ImgObsWrapper"
    ),
}
_MODEL_KEYS = (TARGET, "name", "init_from", "search_frozen")  # The others are for the module.
_DIGEST = "digest "  # No JSON starts with this.


class UntrustedError(InputError):
    """A file names code, and the user has not vouched for it."""


class Reference(NamedTuple):
    """Something that would be imported and called, or text that would be read from variables."""

    key: str
    target: str  # an import path, or the text as it was typed
    arguments: str  # as JSON, or the digest of the text's value

    @property
    def is_variable(self) -> bool:
        """Whether it stands for environment variables."""
        return self.arguments.startswith(_DIGEST)

    @property
    def digest(self) -> str:
        return self.arguments.removeprefix(_DIGEST)


def trusted() -> bool:
    """Return whether the user has said that any file may run the code that it names."""
    return os.environ.get(VARIABLE) == "1"


@contextlib.contextmanager
def trusting(trust: bool) -> Iterator[None]:
    """Grant `--trust` or `trust=True` to this process, and to those that it starts meanwhile."""
    granted = trust and not trusted()
    if granted:
        os.environ[VARIABLE] = "1"
    try:
        yield
    finally:
        if granted:
            del os.environ[VARIABLE]


def in_config(config: dict[str, Any], built_in: bool = False) -> set[Reference]:
    """Return what a config names, or some of its groups. `built_in` adds what needs no trust."""
    env = config.get("env", {})
    found = [*_in_env(env), *_in_algo(config.get("algo", {}))]
    if unseen := config.get("eval", {}).get("tasks"):
        found += _in_env(env | {"tasks": unseen})
    for group in ("model", "launcher"):
        found += _in_block(group, config.get(group))
    if not built_in:
        found = [r for r in found if not re.fullmatch(_BUILT_IN.get(r.key, ""), r.target)]
    return {*found, *_variables(config)}


def in_policies(tree: Any) -> set[Reference]:
    """Return what a policy's description names, or a checkpoint that holds some."""
    return set(_in_policy(tree))


def refusal(source: object, named: Iterable[Reference]) -> UntrustedError:
    """Return the error that shows what opening `source` would do."""
    lines = []
    for reference in sorted(named):
        # JSON shows control characters as escapes, so that none can hide a line on a terminal.
        key = json.dumps(reference.key).strip('"')
        how = "from your variables" if reference.is_variable else f"with {reference.arguments}"
        lines.append(f"  {key}: {json.dumps(reference.target)} {how}")
    return UntrustedError(
        f"{source}: is not known to be your own, and opening it would run this code:\n"
        + "\n".join(lines)
        + f"\nIf you trust whoever made it, add --trust (in Python, trust=True), or set "
        f"{VARIABLE}=1."
    )


def _in_env(env: dict[str, Any]) -> Iterator[Reference]:
    for key in ("id", "entry_point", "native"):
        if env.get(key) is not None:
            yield _reference(f"env.{key}", env[key], [env.get("kwargs"), *(env.get("tasks") or ())])
    if env.get("descriptors") is not None:
        yield _reference("env.descriptors", env["descriptors"], [])
    for wrapper in env.get("wrappers") or ():
        yield _call("env.wrappers", wrapper if isinstance(wrapper, dict) else {TARGET: wrapper})


def _in_algo(algo: dict[str, Any]) -> Iterator[Reference]:
    yield from _in_block("algo", algo)
    if TARGET in algo:  # Its other keys are that class's arguments, whatever their names.
        return
    for key, block in algo.items():
        yield from _in_block(f"algo.{key}", block)
    if algo.get("policy") is not None:
        yield _reference("algo.policy", algo["policy"], [])


def _in_block(key: str, block: Any) -> Iterator[Reference]:
    if isinstance(block, dict) and TARGET in block:
        yield _call(f"{key}.{TARGET}", block)


def _in_policy(tree: Any) -> Iterator[Reference]:
    if isinstance(tree, dict) and {"type", "target"} <= set(tree):
        yield _reference(f"model.{TARGET}", tree["target"], tree.get("kwargs"))
        yield from _variables({"model": tree.get("kwargs")})
    if isinstance(tree, dict) and isinstance(kind := tree.get("kind"), str) and kind == "scripted":
        yield _reference("algo.policy", tree.get("policy"), [])
    if isinstance(tree, dict | list | tuple):
        for part in tree.values() if isinstance(tree, dict) else tree:
            yield from _in_policy(part)


def _variables(config: dict[str, Any]) -> Iterator[Reference]:
    for key, tag in arguments.variables_in(config):
        yield Reference(key, str(tag[arguments.VARIABLE]), f"{_DIGEST}{tag.get('digest')}")


def _call(key: str, block: dict[str, Any]) -> Reference:
    ours = _MODEL_KEYS if key == f"model.{TARGET}" else (TARGET,)
    return _reference(key, block.get(TARGET), {k: v for k, v in block.items() if k not in ours})


def _reference(key: str, target: Any, given: Any) -> Reference:
    plain = json.loads(json.dumps(given, default=str))  # with every key a string
    return Reference(key, str(target), json.dumps(plain, sort_keys=True))
