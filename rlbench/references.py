"""The code that a stored config, policy or checkpoint names, and whether the user allows it."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rlbench.errors import InputError

VARIABLE = "RLBENCH_TRUST"
# What our own options name, and those of Gymnasium's wrappers that open no file or window.
_BUILT_IN = {
    "env.id": r"[^:]*|gymnasium_robotics:[\w./-]+",
    "env.entry_point": r"mpe2\.simple\w*_v\d+[.:]parallel_env|rlbench\.envs\.doom:take_cover",
    "env.wrappers": r"gymnasium\.wrappers[.:](?!RecordVideo|HumanRendering)[A-Z]\w*",
}


class Reference(NamedTuple):
    """Something that would be imported and called."""

    key: str
    target: str
    arguments: str  # as JSON


def trusted() -> bool:
    """Whether the user has said that any file may run the code that it names."""
    return os.environ.get(VARIABLE) == "1"


@contextlib.contextmanager
def trusting(trust: bool) -> Iterator[None]:
    """`--trust` or `trust=True`, for this process and for those that it starts meanwhile."""
    granted = trust and not trusted()
    if granted:
        os.environ[VARIABLE] = "1"
    try:
        yield
    finally:
        if granted:
            del os.environ[VARIABLE]


def in_config(config: dict[str, Any]) -> set[Reference]:
    """Of a whole config, or of some of its groups."""
    env, found = config.get("env", {}), []
    for key in ("id", "entry_point", "native"):
        if env.get(key) is not None:
            arguments = [env.get("kwargs"), *(env.get("tasks") or ())]
            found.append(_reference(f"env.{key}", env[key], arguments))
    if env.get("descriptors") is not None:
        found.append(_reference("env.descriptors", env["descriptors"], []))
    for wrapper in env.get("wrappers") or ():
        block = wrapper if isinstance(wrapper, dict) else {"_target_": wrapper}
        found.append(_call("env.wrappers", block))
    blocks = {group: config.get(group) for group in ("algo", "model", "launcher")}
    blocks["algo.strategy"] = config.get("algo", {}).get("strategy")
    for key, group in blocks.items():
        if isinstance(group, dict) and "_target_" in group:
            found.append(_call(f"{key}._target_", group))
    return {r for r in found if not re.fullmatch(_BUILT_IN.get(r.key, ""), r.target)}


def in_policies(tree: Any) -> set[Reference]:
    """Of a policy's description, or of a checkpoint that holds some."""
    return set(_torch_modules(tree))


def refusal(source: object, named: Iterable[Reference]) -> InputError:
    # JSON shows control characters as escapes, so that none can hide a line on a terminal.
    lines = [f"  {r.key}: {json.dumps(r.target)} with {r.arguments}" for r in sorted(named)]
    return InputError(
        f"{source}: is not known to be your own, and opening it would run this code:\n"
        + "\n".join(lines)
        + f"\nIf you trust whoever made it, add --trust (in Python, trust=True), or set "
        f"{VARIABLE}=1."
    )


def _torch_modules(tree: Any) -> Iterator[Reference]:
    if isinstance(tree, dict) and {"type", "target"} <= set(tree):
        yield _reference("model._target_", tree["target"], tree.get("kwargs"))
    if isinstance(tree, dict | list | tuple):
        for part in tree.values() if isinstance(tree, dict) else tree:
            yield from _torch_modules(part)


def _call(key: str, block: dict[str, Any]) -> Reference:
    ours = ("_target_", *(("name", "init_from") if key == "model._target_" else ()))
    return _reference(key, block.get("_target_"), {k: v for k, v in block.items() if k not in ours})


def _reference(key: str, target: Any, arguments: Any) -> Reference:
    plain = json.loads(json.dumps(arguments, default=str))  # with every key a string
    return Reference(key, str(target), json.dumps(plain, sort_keys=True))
