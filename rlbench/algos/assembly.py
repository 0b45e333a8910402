"""Joining an algorithm's settings to the code that carries them out."""

from rlbench import registry
from rlbench.algos.algorithm import Algorithm, Context, Driver, Setup
from rlbench.algos.pbt.settings import PBTSettings
from rlbench.algos.settings import AlgoSettings


def driver_of(setup: Setup, algo: AlgoSettings) -> type[Driver]:
    mode = setup.model.mode or algo.mode or ""
    outer = registry.MODES.get(mode) or registry.MODELS[setup.model.name].driver
    outer = outer or registry.ALGOS[algo.family].driver
    driver: type[Driver] = (
        registry.load(outer.algorithm) if outer else registry.implementation("algo", algo.family)
    )
    return driver


def check_algorithm(setup: Setup, algo: AlgoSettings, pbt: PBTSettings) -> None:
    driver_of(setup, algo).check(setup, algo)
    if population := registry.implementation("pbt", pbt.name):
        population.check(setup, algo, pbt)


def build_algorithm(
    context: Context, algo: AlgoSettings, pbt: PBTSettings | None = None
) -> Algorithm:
    if pbt and (population := registry.implementation("pbt", pbt.name)):
        algorithm: Algorithm = population(context, algo, pbt)
        return algorithm
    return driver_of(context.setup, algo).build(context, algo)
