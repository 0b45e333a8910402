"""Getting the code that a run's settings name to its workers."""

import contextlib
from collections.abc import Iterator

from rlbench import live_code, objects, references, usercode
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.launchers import parcel
from rlbench.runs.settings import to_config


@contextlib.contextmanager
def to_workers(env: EnvSettings, model: str | None, needed: bool) -> Iterator[None]:
    """Launchers that are made in this block send it."""
    packed = pack(env, model) if needed else None
    with parcel.sending(packed) if packed else contextlib.nullcontext():
        yield


def pack(env: EnvSettings, model: str | None = None) -> parcel.Parcel | None:
    """None if workers need nothing. `model` is the import path of the user's torch module."""
    named = {r.target: r.key for r in references.in_config({"env": to_config(env)})}
    named |= {model: "model._target_"} if model else {}
    given = [path for path in named if path in objects.bound or objects.MARK in path]
    values = {
        path: usercode.locate(path, key)
        for path, key in named.items()
        if path in given or (key != "env.id" and live_code.has_no_file(usercode.split(path)[0]))
    }
    needs = live_code.Description((env.id, values))
    if not named and not needs.specs:
        return None
    try:
        return parcel.pack(list(named), values, needs.specs, needs.homeless)
    except Exception as error:
        if not given:  # threads, forks and workers that run the script again find it by name
            return None
        raise InputError(
            f"env: {env.name} cannot be sent to the workers, since it uses a value that cannot be "
            f"pickled ({error}). Make that value inside the environment's constructor, move the "
            "environment to a module, or use launcher=local."
        ) from None
