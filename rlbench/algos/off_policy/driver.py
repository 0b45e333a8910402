"""The one driver of every learner from replay: its checks, and the choice of topology."""

from rlbench.algos.algorithm import Algorithm, Context, Driver, Setup
from rlbench.algos.off_policy.actor_learner import ActorLearner
from rlbench.algos.off_policy.hogwild import Hogwild
from rlbench.algos.off_policy.settings import OffPolicySettings, learner_class
from rlbench.algos.workload import Workload
from rlbench.errors import InputError
from rlbench.launchers import mpi
from rlbench.system import machine


class OffPolicy(Driver):
    """Runs the learner that the registry names, as actors and a learner or as Hogwild."""

    @classmethod
    def check(cls, setup: Setup, settings: OffPolicySettings) -> None:
        workers = settings.schedule.hogwild_workers
        if workers and mpi.started_ranks() > 1:
            raise InputError("algo.topology: hogwild runs on one machine, so not under mpiexec.")
        if workers and setup.device == "cuda":
            raise InputError("device: algo.topology=hogwild learns on the CPU. Use device=cpu.")
        learner_class(settings).check(setup, settings)
        check_replay_fits(setup, settings, copies=workers or 1)

    @classmethod
    def bytes_to_come(cls, setup: Setup, settings: OffPolicySettings, steps: float) -> float:
        entry: int = learner_class(settings).entry_bytes(setup, settings)
        return min(steps, settings.replay_size) * entry

    @classmethod
    def workload(cls, setup: Setup, settings: OffPolicySettings) -> Workload | None:
        schedule = settings.schedule
        if schedule.hogwild_workers:
            return None
        if schedule.episodes is None:
            key = "algo.actors" if schedule.actors else "algo.episodes"
            return Workload(schedule.actors or 1, key)
        if schedule.actors:
            return Workload(schedule.actors * (schedule.lag + 1), "algo.actors")
        return Workload.of_episodes(setup.env, setup.info, schedule.episodes, "algo.episodes")

    @classmethod
    def idle_keys(cls, setup: Setup, settings: OffPolicySettings) -> dict[str, str]:
        idle: dict[str, str] = learner_class(settings).idle_keys(setup, settings)
        if settings.episodes is not None:
            reason = "algo.episodes is set, so rounds are whole episodes. Add algo.episodes=null"
            idle |= dict.fromkeys(("algo.steps", "algo.lanes"), reason)
        if settings.schedule.hogwild_workers:
            idle["algo.lag"] = "each worker of hogwild plays with the model as it is"
        return idle

    @classmethod
    def build(cls, context: Context, settings: OffPolicySettings) -> Algorithm:
        return (Hogwild if settings.schedule.hogwild_workers else ActorLearner)(context, settings)


def check_replay_fits(setup: Setup, settings: OffPolicySettings, copies: int) -> None:
    entry = learner_class(settings).entry_bytes(setup, settings) + 32 * settings.per
    machine.require_memory(
        copies * settings.replay_size * entry,
        f"algo.replay_size: a replay of {settings.replay_size:,}",
        "Lower algo.replay_size.",
    )
