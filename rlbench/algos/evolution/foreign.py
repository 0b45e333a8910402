"""Another library's objects in a checkpoint: a pickle, with the version that wrote it.

A pickle can call anything, so it is read by an allow-list unless the user trusts it.
"""

import functools
import inspect
import io
import pickle
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np

from rlbench import references
from rlbench.errors import InputError, RunError

# These may be called, to rebuild arrays and generators.
_CALLABLE = {
    "builtins.getattr",
    "numpy.dtype",
    "numpy._core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
    "numpy._core.numeric._frombuffer",
    "numpy.random._pickle.__bit_generator_ctor",
    "numpy.random._pickle.__generator_ctor",
    "numpy.random._pickle.__randomstate_ctor",
    "numpy.random.bit_generator.__pyx_unpickle_SeedSequence",
}
# These may only be held, or be given their attributes with no constructor running.
_HELD = {
    "numpy": "int32 ndarray",
    "numpy.linalg": "eigh",
    "numpy.random._mt19937": "MT19937",
    "numpy.random._pcg64": "PCG64",
    "numpy.random.bit_generator": "SeedSequence",
    "ribs.archives._archive_stats": "ArchiveStats",
    "ribs.archives._array_store": "ArrayStore",
    "ribs.archives._grid_archive": "GridArchive",
    "ribs.emitters._evolution_strategy_emitter": "EvolutionStrategyEmitter",
    "ribs.emitters._gaussian_emitter": "GaussianEmitter",
    "ribs.emitters.opt._cma_es": "CMAEvolutionStrategy DecompMatrix",
    "ribs.emitters.opt._sep_cma_es": "DiagonalMatrix SeparableCMAEvolutionStrategy",
    "ribs.emitters.rankers": "ImprovementRanker TwoStageImprovementRanker",
    "ribs.schedulers._scheduler": "Scheduler",
    "neat.genes": "DefaultConnectionGene DefaultNodeGene",
    "neat.genome": "DefaultGenome",
    "neat.species": "Species",
    "cma.boundary_handler": "BoundNone BoundTransform",
    "cma.constraints_handler": "BoundNone BoundTransform",
    "cma.evolution_strategy": "CMAEvolutionStrategy _CMASolutionDict_functional _CMAStopDict "
    "_CMASolutionDict_empty _StopTolXStagnation _cc_from_c1 _pass",
    "cma.logger": "CMADataLogger",
    "cma.optimization_tools": "BestSolution",
    "cma.options_parameters": "CMAOptions CMAParameters is_feasible",
    "cma.recombination_weights": "RecombinationWeights",
    "cma.sampler": "GaussFullSampler GaussStandardConstant",
    "cma.sigma_adaptation": "CMAAdaptSigmaCSA",
    "cma.transformations": "DiagonalDecoding GenoPheno RoundIntegerVariables",
    "cma.utilities.utils": "BlancClass DictFromTagsInString ElapsedWCTime MoreToWrite SolutionDict",
}
_version = functools.cache(version)


def freeze(package: str, value: Any) -> dict[str, Any]:
    return {"version": _version(package), "pickle": pickle.dumps(value, protocol=5)}


def thaw(package: str, state: dict[str, Any]) -> Any:
    reader = pickle.Unpickler if references.trusted() else _AllowListed
    try:
        return reader(io.BytesIO(state["pickle"])).load()
    except InputError:
        raise
    except (ImportError, AttributeError, TypeError, ValueError, pickle.UnpicklingError) as error:
        raise RunError(
            f"The checkpoint was written with {package} {state['version']}, and "
            f"{_version(package)} cannot read it ({error}). "
            f"Run: pip install {package}=={state['version']}"
        ) from None


class _AllowListed(pickle._Unpickler):
    """Python's own unpickler, since the compiled one cannot tell naming a thing from calling it."""

    stack: list[Any]

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.callable: list[Any] = []

    def find_class(self, module: str, name: str) -> Any:
        path = f"{module}.{name}"
        if path not in _CALLABLE and name not in _HELD.get(module, "").split():
            raise _refusal(path)
        found = super().find_class(module, name)
        if path in _CALLABLE:
            found = _sampling_method if found is getattr else found
            self.callable.append(found)
        return found

    def call(self) -> None:
        arguments, function = self.stack.pop(), self.stack.pop()
        if not any(function is allowed for allowed in self.callable):
            raise _refusal(repr(function))
        for given in filter(callable, arguments):  # NumPy's rebuilders call what they are given.
            if given is not np.ndarray and not _module_of(given).startswith("numpy.random."):
                raise _refusal(repr(given))
        self.stack.append(function(*arguments))

    def construct(self) -> None:
        raise _refusal("a constructor")

    dispatch: ClassVar[dict[int, Any]] = pickle._Unpickler.dispatch | {
        pickle.REDUCE[0]: call,
        pickle.INST[0]: construct,
        pickle.OBJ[0]: construct,
    }


def _module_of(thing: Any) -> str:
    """Of a class or function. An instance could claim any."""
    return str(thing.__module__) if inspect.isclass(thing) or inspect.isroutine(thing) else ""


def _sampling_method(generator: Any, name: str) -> Any:
    """The one attribute that a pickle has reason to fetch."""
    if type(generator) is not np.random.RandomState or name != "randn":
        raise _refusal(f"{type(generator).__name__}.{name}")
    return generator.randn


def _refusal(target: str) -> InputError:
    named = references.Reference("pickle", target, "arguments of its own")
    return references.refusal("The checkpoint", [named])
