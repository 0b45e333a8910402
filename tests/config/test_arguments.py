"""What a user hands to their own code arrives there as they wrote it."""

import json
from collections import OrderedDict, defaultdict, namedtuple
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies

import rlbench
from rlbench.config import schema
from rlbench.config.compose import compose, group_settings
from rlbench.config.keywords import Call
from rlbench.runs.settings import to_config
from rlbench.usercode import arguments, objects
from tests.config.witnesses import GIVEN, same, train_witnesses

scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text("ab.?é' _", max_size=3),
    st.sampled_from([np.float32(0.1), np.int64(3), np.True_, Path("a/b")]),
)
arrays = numpy_strategies.arrays(
    st.sampled_from(["bool", "uint8", "int64", "float16", "float32", "float64"]),
    numpy_strategies.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=2),
)
keys = st.sampled_from(["a", "b.c", "", "_tuple_", "_env_", "dtype", 1, 2.5, None, (0, 1)])
values = st.recursive(
    scalars | arrays | st.sets(keys, max_size=3),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(keys, inner, max_size=3),
        st.dictionaries(keys, inner, max_size=2).map(OrderedDict),
    ),
    max_leaves=8,
)


def texts_of(**keywords):
    with objects.in_use():
        return Call((), keywords).with_any_env()


@given(values)
def test_any_nesting_survives_a_config_file_equal_and_of_the_same_type(value):
    block = {"value": value}
    env = {"kwargs": block, "tasks": (block,), "wrappers": [{"_target_": "a:B", **block}]}
    settings = group_settings("env", "gym", texts_of(env=env))
    stored = yaml.safe_load(yaml.safe_dump(to_config(settings), sort_keys=False))
    again = schema.to_group("env", json.loads(json.dumps(stored)))
    for kwargs in (again.kwargs, again.tasks[0], again.wrappers[0]):
        assert same(arguments.decode(kwargs)["value"], value)


def test_every_class_of_the_users_gets_its_arguments_on_workers_and_after_a_resume():
    run = train_witnesses(GIVEN)
    run = rlbench.resume(run, budget={"iterations": 2}, launcher="local")
    assert run.result["return_mean"] == rlbench.evaluate(run, launcher="local")["return_mean"] == 1
    assert rlbench.load_policy(run).act([0.0]) in (0, 1)
    assert rlbench.load_runs(run)["env.kwargs.given.goal"][0] == [0, 3]


def test_each_copy_is_its_own():
    stored = arguments.encode({"rows": ([1], np.zeros(2))}, "key")
    rows = arguments.decode(stored)["rows"]
    rows[0].clear()
    rows[1][:] = 5
    assert same(arguments.decode(stored), {"rows": ([1], np.zeros(2))})


def test_a_type_is_part_of_the_hash_only_where_the_users_code_gets_it():
    def hash_of(**keywords):
        return compose(texts_of(env={"id": "mine:Point-v0", **keywords.pop("env", {})}, **keywords))

    plain = hash_of(model={"name": "mlp", "hidden": [4]}, algo={"sigma": 0.5}, seed=1).settings
    model = {"name": "mlp", "hidden": (np.int64(4),)}
    assert hash_of(model=model, algo={"sigma": np.float64(0.5)}, seed=np.int8(1)).settings == plain
    steps = (3, np.int64(3))
    assert len({hash_of(env={"kwargs": {"steps": n}}).settings.hash() for n in steps}) == 2


def test_a_tuple_replaces_a_dict_and_is_given_only_as_a_whole():
    texts = ["env.kwargs={a:{b:1}}", *texts_of(env={"kwargs": {"a": (1, 2)}})]
    assert arguments.decode(group_settings("env", "gym", texts).kwargs) == {"a": (1, 2)}
    assert group_settings("env", "gym", [*texts, texts[0]]).kwargs == {"a": {"b": 1}}
    with pytest.raises(ValueError, match=r"env\.kwargs\.a can only be given as a whole"):
        group_settings("env", "gym", [*texts, "env.kwargs.a.0=5"])


@pytest.mark.parametrize(
    "value", [namedtuple("Pair", "x y")(1, 2), defaultdict(int), np.array([None]), object(), 1j]
)
def test_what_could_not_arrive_as_it_is_is_refused(value):
    with pytest.raises(ValueError, match=rf"env\.kwargs\.a: .*{type(value).__name__}.*lambda"):
        texts_of(env={"kwargs": {"a": [value]}})


@pytest.mark.parametrize(
    "stored",
    [
        {"_array_": [1], "dtype": "object"},
        {"_array_": [1], "dtype": "int8", "shape": [2]},
        {"_scalar_": 1},
        {"_tuple_": "ab"},
        {"_dict_": [[[1], 2]]},
    ],
)
def test_a_damaged_tag_is_refused(stored):
    with pytest.raises(ValueError, match="is no valid"):
        arguments.decode(stored)
