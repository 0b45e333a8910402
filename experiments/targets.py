"""What each preset is meant to reach, and the published figure beside it."""

from typing import NamedTuple


class Target(NamedTuple):
    settings: str
    least: float | None  # None for a figure that is only reported
    seconds: int | None = None  # of training on two cores, at most
    note: str = ""
    measure: str = "return_mean"
    most: float | None = None  # for a control that must fail
    each: float | None = None  # the least for every seed, where `least` is for their median


def _each(algos: str, rest: str, *figures: object, **more: object) -> list[Target]:
    return [Target(f"algo={algo} {rest}", *figures, **more) for algo in algos.split()]


CAR = "algo=cma env=carracing"
ABLATIONS = {
    "model.memory=0": "Their z only: 632 ± 251",
    "model.memory=0 model.hidden=[8]": "Their z with a hidden layer: 788 ± 141",
    "model.memory_updates=0": "Tallec et al.'s untrained RNN: 870 ± 120",
}
ZOO = "RL Baselines3 Zoo's DDPG"
SUCCESS = {"measure": "success_rate"}
TEAMS = "commdqn commac dial rial"

SECTIONS = {
    "CarRacing": [
        Target(CAR, 906, 900, "Ha and Schmidhuber: 906 ± 21; AttentionAgent: 914 ± 15", each=900),
        *(Target(f"{CAR} {change}", None, None, theirs) for change, theirs in ABLATIONS.items()),
        Target(f"{CAR} model=world_model_full", 800, 5400, "Ha and Schmidhuber: 906 ± 21"),
    ],
    "Evolution": [
        *_each("cma openes neat", "env=cartpole", 475, 10),
        *_each("cma openes neat", "env=pendulum", -170, 30),
        Target("algo=cma env=swimmer", 340, 300),
    ],
    "Landers and walkers": [
        *_each("cma openes", "env=lander", 250, 20, each=250),
        Target("algo=neat env=lander", 250, 60, each=250),
        *_each("cma openes", "env=lander_discrete", 250, 20, each=250),
        Target("algo=neat env=lander_discrete", 250, 60, each=250),
        Target("algo=openes env=walker", 335, 180, "Ha: 347", each=300),
        Target("algo=cma env=walker", 320, 180),
        Target("algo=neat env=walker", 280, None, "Within 2e8 steps"),
        Target("algo=openes env=walker_hardcore", None, None, "Ha: 313; the Zoo's best: 235"),
    ],
    "DDPG and D4PG": [
        *_each("ddpg d4pg", "env=pendulum", -170, 30, f"{ZOO}: -152"),
        *_each("ddpg d4pg", "env=pendulum algo.topology=hogwild", -170, 30),
        Target("algo=ddpg env=lander env.backend=envpool", 200, 240, f"{ZOO}: 230"),
        Target("algo=d4pg env=lander env.backend=envpool", 250, 240),
        Target("algo=ddpg env=mountaincar", 90, 180, f"{ZOO}: 93.5"),
        Target("algo=d4pg env=walker env.backend=envpool", 290, 1200, f"{ZOO}: 197; its TD3: 306"),
        Target("algo=ddpg env=bitflip", 0.95, 180, "Success rate", **SUCCESS),
        Target(
            "algo=ddpg env=bitflip algo.her=false", None, 180, "Success rate", most=0.2, **SUCCESS
        ),
        Target("algo=ddpg env=fetch_reach", 0.95, 180, "Success rate", **SUCCESS),
        Target("algo=ddpg env=fetch_push", 0.9, None, "Success rate, within 1M steps", **SUCCESS),
    ],
    "Communication": [
        *_each(TEAMS, "env=signal", 0.95, 60),
        *_each(TEAMS, "env=signal algo.message=none", None, 60, most=0.3),
        Target("algo=dial env=switch", 0.703, 180, "0.95 of the oracle"),
        Target("algo=rial env=switch", 0.703, 600, "0.95 of the oracle"),
        Target(
            "algo=dial env=switch env.kwargs.agents=4",
            0.708,
            2700,
            "0.90 of the oracle",
        ),
        Target("algo=commdqn env=gathering", 114, 600),
        Target("algo=commdqn env=gathering env.kwargs.view=window", None),
        Target("algo=commdqn env=gathering env.kwargs.view=window algo.message=none", None),
        Target(
            "algo=commdqn env=speaker_listener",
            -12.6,
            600,
            "Half-way between the scripted listeners",
        ),
    ],
}
TARGETS = [target for section in SECTIONS.values() for target in section]
