"""Tasks on the user's own `concurrent.futures.Executor`."""

from concurrent.futures import Executor

from rlbench.errors import InputError
from rlbench.launchers.launcher import Pool
from rlbench.launchers.settings import ExecutorSettings
from rlbench.system import machine
from rlbench.usercode import arguments, lookup


def pool(settings: ExecutorSettings) -> Pool:
    workers = settings.workers or machine.cores()
    factory = lookup.locate(settings.target, "launcher._target_")
    sizes = {"max_workers": workers, "workers": workers}
    lookup.check_arguments(factory, settings.kwargs, "launcher", sizes)

    def start() -> Executor:
        keywords = lookup.accepted(factory, sizes) | arguments.decode(settings.kwargs)
        executor: Executor = factory(**keywords)
        if not hasattr(executor, "submit"):
            raise InputError(f"launcher._target_: {settings.target} does not make an Executor.")
        return executor

    return Pool(
        start, _shut_down, workers, settings.retries, settings.task_timeout, one_executor=True
    )


def _shut_down(executor: Executor, busy: bool) -> None:
    # Dask's executor is older than `cancel_futures`.
    executor.shutdown(not busy, **lookup.accepted(executor.shutdown, {"cancel_futures": True}))
