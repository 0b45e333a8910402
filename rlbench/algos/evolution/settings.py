"""The settings that all of evolution shares."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from annotated_types import Ge, Gt, Le, Lt, MaxLen, MultipleOf

from rlbench.algos.settings import NETWORKS, AlgoSettings, Capabilities
from rlbench.policies.settings import Form
from rlbench.rollout.adaptation import Adaptation
from rlbench.settings import Count, Episodes, Population, Positive, Schema

Decay = Annotated[float, Gt(0), Le(1)]
InnerSteps = Annotated[int, Ge(0), Le(1000)]
SEARCHABLE: tuple[Form, ...] = (*NETWORKS, "plastic")  # No gradient reaches a plastic one's rules.
RULED_IN_A_SEARCH = ("population", "episodes", "double_steps_at")  # See conf/algo/_search.yaml.


@dataclass(frozen=True)
class EvolutionSettings(AlgoSettings):
    """How a generation is scored."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = ("population",)

    population: Population
    episodes: Episodes
    double_episodes_at: Annotated[list[Count], MaxLen(10)]
    double_steps_at: Annotated[list[Count], MaxLen(10)]
    heats: Annotated[Count, Le(10)]  # rounds of successive halving
    normalise: bool
    hard_episodes: Annotated[int, Ge(0)]
    fixed_seeds: bool  # every generation plays the first's

    @property
    def short_generations(self) -> int:
        return max(self.double_steps_at, default=0)

    def idle_keys(self) -> dict[str, str]:
        """Return the keys that the others leave without effect, each with the reason."""
        return {}


@dataclass(frozen=True)
class InnerSettings(Schema):
    """The keys of `inner` in conf/algo/esmaml.yaml."""

    steps: InnerSteps
    test_steps: InnerSteps | None
    population: Annotated[Population, MultipleOf(2)]
    sigma: Positive
    learning_rate: Positive
    trials: Annotated[Count, Le(1000)]

    def in_training(self) -> Adaptation:
        """Return how a candidate adapts, which it does once to each task."""
        return Adaptation(self.steps, self.population, self.sigma, self.learning_rate, trials=1)

    def in_test(self) -> Adaptation:
        """Return how the run's policy adapts, in validation and the test."""
        steps = self.steps if self.test_steps is None else self.test_steps
        return self.in_training()._replace(steps=steps, trials=self.trials)


@dataclass(frozen=True)
class StrategySettings(EvolutionSettings):
    """An ask/tell strategy's. Its constructor is given those of these keys that it names."""

    built_to_check: ClassVar[bool] = False  # for a strategy that only shows its faults that way

    sigma: Positive
    averaging: Annotated[float, Ge(0), Lt(1)]
    inner: InnerSettings | None

    @property
    def mode(self) -> str | None:
        return "adapt" if self.inner else None

    @property
    def capabilities(self) -> Capabilities:
        if self.inner:
            return Capabilities(SEARCHABLE, recurrent=True, image_model="cnn")
        return Capabilities((*SEARCHABLE, "world_model"), recurrent=True, image_model="world_model")

    def check_size(self, size: int) -> None:
        """Refuse these settings for a search over so many parameters."""
