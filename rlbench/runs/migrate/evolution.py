"""The runs of evolution in format 1, whose checkpoints held pycma, pyribs and NEAT as pickles."""

import pickle
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from rlbench.algos.algorithm import Setup
from rlbench.algos.evolution import cmaes
from rlbench.errors import RunError
from rlbench.runs.migrate import pickles, policies
from rlbench.runs.migrate.tree import Tree, add_keys

FAMILIES = ("cma", "openes", "ars", "pgpe", "ga", "random", "mapelites", "es", "neat")
_OPENES_STATE = {"mean", "generation", "moments", "updates"}
_UNREADABLE = (pickle.UnpicklingError, EOFError, AttributeError, LookupError, TypeError, ValueError)


def upgrade_config(config: Tree) -> None:
    algo = config["algo"]
    if algo["family"] in FAMILIES:
        add_keys(algo, hard_episodes=0, fixed_seeds=False, double_steps_at=[])
    if algo["family"] in FAMILIES and algo["family"] != "neat":
        add_keys(algo, inner=None)
    if algo["family"] == "cma":
        add_keys(algo, sigma_decay=None, sigma_floor=0.01)
    if algo["family"] == "mapelites":
        add_keys(algo, final_episodes=8)
    if algo["family"] == "neat":
        add_keys(algo, share_splits=False)


def upgrade_state(state: Tree, setup: Setup, config: Tree) -> Tree:
    family = config["algo"]["family"]
    if family not in FAMILIES:
        return state
    if family == "neat":
        genomes = _unpickled(state["genomes"], _neat)
        return state | genomes | {"evaluator": _evaluator(state["evaluator"], setup)}
    if setup.model.capabilities.form == "world_model":
        return _world_model(state, setup, family)
    search = state | {"strategy": _strategy(state["strategy"], family)}
    return search | {"evaluator": _evaluator(state["evaluator"], setup)}


def _evaluator(state: Tree, setup: Setup) -> Tree:
    stored = state["moments"]
    moments = stored and policies.upgrade_moments(stored, setup.info.observation_space)
    return {"hard": []} | state | {"moments": moments}


def _strategy(state: Any, family: str) -> Any:
    if family == "cma":
        return _unpickled(state, _cma)
    if family == "mapelites":
        return _unpickled(state, _map_elites)
    if isinstance(state, dict) and state.keys() == _OPENES_STATE:  # also under `algo=es`
        return state | {"width": 1.0}
    return state


def _unpickled(state: Tree, convert: Callable[[Any, Any], Any]) -> Any:
    """Convert the pair of objects that each of these pickles holds."""
    try:
        return convert(*pickles.read(state["pickle"]))
    except _UNREADABLE as error:
        raise RunError(
            f"The checkpoint holds no search that can be read ({type(error).__name__}). "
            "Restore it from a backup, or start again with fresh=true."
        ) from None


def _world_model(state: Tree, setup: Setup, family: str) -> Tree:
    if search := state["search"]:
        if setup.model.output_directions or setup.model.whiten_search:
            add_keys(search["strategy"], mixing=None)
            search["strategy"]["inner"] = _strategy(search["strategy"]["inner"], family)
        else:
            search["strategy"] = _strategy(search["strategy"], family)
        search["evaluator"] = _evaluator(search["evaluator"], setup)
    for part in state["collected"]:
        zeros = np.zeros(len(part["frames"]), np.float32)
        add_keys(part, coming_rewards=part.pop("outlooks", zeros), rewards=zeros, ended=zeros > 0)
    if fitting := state["fitting"]:
        fitting["optimisers"] = {name: _adam(own) for name, own in fitting["optimisers"].items()}
    if "dream" in state:
        state["dream"] = dict(zip(("starts", "generations", "steps"), state["dream"], strict=True))
    return state


def _adam(state_dict: Tree) -> dict[int, Tree]:
    return {
        number: {name: tensor.numpy() for name, tensor in own.items()}
        for number, own in state_dict["state"].items()
    }


def _cma(search: Any, asked: list[np.ndarray]) -> Tree:
    mean = np.array(search.mean)
    adapted = None
    if search.countiter:
        adapted = cmaes.adapted_state(search, diagonal=not hasattr(search.sm, "C"))
        if not search.gp.isidentity:
            mean = search.gp._tf_matrix @ mean
            adapted = _in_the_candidates_coordinates(adapted, np.array(search.gp._tf_matrix))
    random_state = search.sm.randn.arguments[0]  # The method was pickled as a call of `getattr`.
    return {"mean": mean, "random": random_state.pickled_state, "asked": [], "adapted": adapted}


def _in_the_candidates_coordinates(adapted: Tree, change: np.ndarray) -> Tree:
    """Undo the change of coordinates that pycma made when its covariance was badly conditioned."""
    change = change * adapted["scales"]
    variances, axes = np.linalg.eigh(change @ adapted["covariance"]["matrix"] @ change.T)
    variances = variances.clip(variances.max() / cmaes.MAX_CONDITION)
    covariance = {
        "matrix": axes * variances @ axes.T,
        "axes": axes,
        "axis_lengths": np.sqrt(variances),
        "decomposed_at": adapted["generations"],
    }
    path = change @ adapted["covariance_path"]
    return adapted | {"scales": np.array(1.0), "covariance_path": path, "covariance": covariance}


def _neat(population: dict[int, Any], species: dict[int, Any]) -> Tree:
    from rlbench.algos.evolution import neat_tables  # It loads neat-python.

    genomes = {
        key: SimpleNamespace(nodes=_genes(own.nodes), connections=_genes(own.connections))
        for key, own in population.items()
    }
    return {
        "genomes": neat_tables.store_genomes(genomes),
        "species": neat_tables.store_species(species),
    }


def _genes(genes: Tree) -> Tree:
    return {key: SimpleNamespace(**gene.pickled_state) for key, gene in genes.items()}


def _map_elites(elites: Any, scheduler: Any) -> Tree | None:
    """The emitters had a second archive, of which only the thresholds and the generator stay."""
    if elites is None:
        return None
    store = elites._store
    order = store._props["occupied_list"][: store._props["n_occupied"]]
    min_fitness = float(elites._qd_score_offset)
    searched = scheduler._archive
    filled = searched._store._props["occupied"]
    return {
        "grid": {
            "shape": elites._dims.tolist(),
            "ranges": np.column_stack([elites._lower_bounds, elites._upper_bounds]),
            "min_fitness": min_fitness,
        },
        "elites": {key: store._fields[key][order] for key in ("solution", "objective", "measures")},
        "thresholds": np.where(filled, searched._store._fields["threshold"], min_fitness),
        "rng": _generator(searched._rng),
        "emitters": [_emitter(emitter) for emitter in scheduler._emitters],
    }


def _emitter(emitter: Any) -> Tree:
    if not hasattr(emitter, "_opt"):
        return {"rng": _generator(emitter._rng)}
    cma = emitter._opt
    return {
        "rng": _generator(cma._rng),
        "cma": _numbers_of(cma),
        "covariance": _numbers_of(cma.cov),
    }


def _numbers_of(owner: Any) -> Tree:
    kinds = (int, float, np.generic, np.ndarray)
    return {name: own for name, own in owner.pickled_state.items() if isinstance(own, kinds)}


def _generator(generator: Any) -> Tree:
    """Return the state of a generator's bits. NumPy 2 pickles it beside the seed."""
    state: Tree = generator.arguments[0].pickled_state[0]
    return state
