"""Presets that include other presets."""

from pathlib import Path

import pytest

from rlbench.config.compose import compose
from rlbench.config.files import BUILT_IN
from rlbench.errors import InputError


def settings_with(arguments, **presets):
    Path("conf/preset").mkdir(parents=True, exist_ok=True)
    for name, text in presets.items():
        Path(f"conf/preset/{name}.yaml").write_text(text)
    return compose(arguments.split()).settings


def test_a_preset_goes_over_those_that_it_includes_and_later_ones_over_earlier():
    loaded = settings_with(
        "env=cartpole",
        _deep="algo: {episodes: 7}",
        _first="defaults: [_deep]\nalgo: {population: 10, sigma: 1}\neval.every: 3",
        _second="algo.population: 20",
        cma_cartpole="defaults: [_first, _second]\nalgo: {sigma: 2}",
    )
    assert (loaded.algo.episodes, loaded.algo.population, loaded.algo.sigma) == (7, 20, 2)
    assert loaded.eval.every == 3


def test_self_says_where_the_files_own_values_go():
    own = "defaults: [_self_, _base]\nalgo: {sigma: 2}"
    assert settings_with("env=cartpole", _base="algo: {sigma: 1}", cma_cartpole=own).algo.sigma == 1


def test_a_users_preset_builds_on_the_built_in_that_it_replaces():
    built_in = settings_with("algo=ga env=lander")
    own = settings_with("algo=ga env=lander", ga_lander="defaults: [ga_lander]\nalgo: {sigma: 9}")
    assert (own.algo.sigma, own.model, own.budget) == (9, built_in.model, built_in.budget)


def test_a_limit_or_another_model_replaces_the_included_one():
    base = "model: {name: mlp, hidden: [3]}\nbudget: {iterations: 5, target: 1}"
    own = "defaults: [_base]\nmodel: {name: linear}\nbudget: {steps: 9}"
    loaded = settings_with("env=cartpole", _base=base, cma_cartpole=own)
    assert loaded.model.name == "linear"
    assert (loaded.budget.steps, loaded.budget.iterations, loaded.budget.target) == (9, None, 1)
    own = "defaults: [_base]\nmodel: {activation: relu}"
    model = settings_with("env=cartpole", cma_cartpole=own).model
    assert (model.hidden, model.activation) == ([3], "relu")


def test_a_users_preset_does_not_reach_the_built_in_ones_that_include_its_namesake():
    assert "openes_hopper" in (BUILT_IN / "preset/openes_walker2d.yaml").read_text()
    loaded = settings_with("algo=openes env=walker2d", openes_hopper="algo: {sigma: 7}")
    assert loaded.algo.sigma != 7


def test_a_preset_of_ddpg_leaves_the_other_learners_alone():
    for algo, steps in (("ddpg", 7), ("sac", 200_000)):
        arguments = f"algo={algo} env=mine:Point-v0"
        assert settings_with(arguments, ddpg="budget: {steps: 7}").budget.steps == steps


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("defaults: [cma_walkr]", "no preset 'cma_walkr'.*'cma_walker'"),
        ("defaults: [_loop]", r"circle \(cma_cartpole > _loop > cma_cartpole\)"),
        ("defaults: cma", "must be a list"),
        ("defaults: [{algo: cma}]", "must be a list"),
    ],
)
def test_a_wrong_include_is_refused_with_its_file(text, message):
    with pytest.raises(InputError, match=rf"cma_cartpole\.yaml: .*{message}"):
        settings_with("env=cartpole", cma_cartpole=text, _loop="defaults: [cma_cartpole]")
