"""Getting the code and the variables that a run's settings name to its workers."""

import contextlib
from collections.abc import Iterable, Iterator

from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.runs.settings import Settings, to_config
from rlbench.usercode import arguments, live_code, lookup, objects, parcel, references
from rlbench.usercode.references import Reference


def beside_env(settings: Settings) -> set[Reference]:
    """Return what workers may need of a run's algorithm, model and unseen tasks."""
    groups = {"algo": to_config(settings.algo), "model": to_config(settings.model)}
    return references.in_config(groups | {"eval": to_config(settings.eval)})


@contextlib.contextmanager
def to_workers(env: EnvSettings, others: Iterable[Reference], needed: bool) -> Iterator[None]:
    """Have the launchers that are made in this block send what `pack` gives."""
    packed = pack(env, others) if needed else None
    with parcel.sending(packed) if packed else contextlib.nullcontext():
        yield


def pack(env: EnvSettings, others: Iterable[Reference] = ()) -> parcel.Parcel | None:
    """Return what workers need for an environment and for `others`, or None if that is nothing."""
    named = sorted(references.in_config({"env": to_config(env)}).union(others))
    variables = {r.digest: arguments.variables[r.digest] for r in named if r.is_variable}
    keys = {r.target: r.key for r in named if not r.is_variable}
    given = [path for path in keys if path in objects.bound or objects.MARK in path]
    values = {
        path: lookup.locate(path, key)
        for path, key in keys.items()
        if path in given or (key != "env.id" and live_code.has_no_file(lookup.split(path)[0]))
    }
    needs = live_code.Description((env.id, values))
    if not named and not needs.specs:
        return None
    try:
        contents = parcel.Contents(values, needs.specs, variables)
        return parcel.pack(list(keys), contents, needs.homeless)
    except Exception as error:
        if given:
            raise _unsendable([keys[path] for path in given], error) from None
        # Threads, forks and workers that run the script again find the code by its name.
        return parcel.pack([], parcel.Contents({}, {}, variables), set()) if variables else None


def _unsendable(keys: list[str], error: Exception) -> InputError:
    return InputError(
        f"{', '.join(keys)}: cannot be sent to the workers, since it uses a value that cannot be "
        f"pickled ({error}). Make that value inside the constructor, move the code to a module, "
        "or use launcher=local."
    )
