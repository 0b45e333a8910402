"""The `pbt` group."""

from dataclasses import dataclass

from rlbench.algos.algorithm import Algorithm, AlgoSettings, Context
from rlbench.settings import Schema


@dataclass(frozen=True)
class PBTSettings(Schema):
    """No population: the algorithm trains alone."""

    name: str

    def check(self, algo: AlgoSettings) -> None:
        pass

    def build(self, algo: AlgoSettings, context: Context) -> Algorithm:
        return algo.build(context)
