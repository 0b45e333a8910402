import random

import neat
import numpy as np
import pytest

from rlbench.algos.evolution.neat_settings import SECTIONS
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.genome import (
    ACTIVATIONS,
    AGGREGATIONS,
    GenomeNetwork,
    compile_genome,
    join_genomes,
)
from rlbench.runs import checkpoint
from rlbench.runs.folder import RunFolder
from tests.helpers import BRIEF, ROOT, build, outcome, train

CONFIG_FILE = ROOT / "tests" / "fixtures" / "neat.cfg"
XOR = ["algo=neat", "env=xor", *BRIEF]


def test_every_built_in_function_is_covered():
    assert set(ACTIVATIONS) == set(neat.activations.ActivationFunctionSet().functions)
    assert set(AGGREGATIONS) == set(neat.aggregations.AggregationFunctionSet().functions)


@pytest.mark.parametrize(
    ("recurrent", "activations"),
    [
        *((False, [name]) for name in ACTIVATIONS),
        *((recurrent, list(ACTIVATIONS)) for recurrent in (False, True)),
    ],
    ids=str,
)
def test_the_kernel_equals_neat_python_on_evolved_genomes(recurrent, activations):
    genome = {"node_add_prob": 0.6, "conn_add_prob": 0.9, "enabled_mutate_rate": 0.1}
    genome |= {
        "response_mutate_rate": 0.5,
        "response_mutate_power": 0.2,
        "weight_max_value": 2,
        "weight_min_value": -2,
    }
    for kind, options in (("activation", activations), ("aggregation", AGGREGATIONS)):
        genome |= {f"{kind}_default": "random", f"{kind}_options": f"[{','.join(options)}]"}
    changes = [f"algo.genome.{key}={value}" for key, value in genome.items()]
    search = build(
        "algo=neat", "env=cartpole", "algo.population=12", f"algo.recurrent={recurrent}", *changes
    )
    breed_by_noise(search, 8)

    genomes = list(search.population.values())
    theirs = [search.network.create(member, search.config) for member in genomes]
    arrays = join_genomes([compile_genome(*pair) for pair in zip(genomes, theirs, strict=True)])
    ours, lanes = GenomeNetwork(search.base.spec["network"], arrays), np.arange(len(genomes))
    assert arrays["sizes"].max() > 2
    ours.start(lanes)
    for inputs in np.random.default_rng(0).uniform(-1, 1, (3, len(lanes), 4)).astype("f4"):
        expected = [net.activate(row.tolist()) for net, row in zip(theirs, inputs, strict=True)]
        np.testing.assert_allclose(ours(inputs, lanes), expected, rtol=1e-7, atol=1e-9)


def test_it_solves_xor_and_draws_the_champion():
    run = train("algo=neat", "env=xor", "budget.target=3.9")
    assert run.result["success_rate"] == 1
    assert run.metrics[-1]["train/champion_nodes"] > 1
    assert run.metrics[-1]["train/species"] >= 1
    assert (run.dir / "champion.png").stat().st_size > 5000


def test_extinction_starts_a_new_population():
    stagnation = "algo.stagnation={max_stagnation:1,species_elitism:0}"
    run = train(*XOR, "algo.population=6", stagnation, "budget.iterations=20")
    assert len(run.metrics) == 20
    assert "new population" in RunFolder(run.dir).record()["warnings"][0]


def test_more_species_than_the_population_has_room_for():
    run = train(
        *XOR,
        "algo.population=10",
        "algo.species.compatibility_threshold=0.01",
        "budget.iterations=8",
    )
    assert run.metrics[-1]["train/evaluations"] == 80


def test_a_config_file_replaces_the_defaults_and_the_command_line_wins():
    algo = compose(
        [*XOR, f"algo.config_file={CONFIG_FILE}", "algo.genome.conn_add_prob=0.9"]
    ).settings.algo
    assert (algo.population, algo.recurrent) == (20, True)
    assert (algo.genome["conn_add_prob"], algo.genome["activation_default"]) == (0.9, "sigmoid")
    assert algo.genome["single_structural_mutation"] is False
    assert set(SECTIONS) <= set(vars(algo))


def test_a_config_file_from_windows_gives_the_same_run(project):
    (project / "néat config").write_bytes(
        b"\xef\xbb\xbf" + CONFIG_FILE.read_bytes().replace(b"\n", b"\r\n")
    )
    runs = [
        train(*XOR, "budget.iterations=3", f"algo.config_file={f}")
        for f in (CONFIG_FILE, "néat config")
    ]
    assert outcome(runs[0].dir) == outcome(runs[1].dir)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("conn_add_prob", "conn_ad_prob", "Did you mean 'conn_add_prob'"),
        ("pop_size", "popsize", "Did you mean 'pop_size'"),
        ("[DefaultStagnation]", "[Stagnation]", r"no \[DefaultStagnation\]"),
        ("= sigmoid", "= sigmod", "Did you mean 'sigmoid'"),
        ("node_add_prob = 0.3", "node_add_prob = 3", "from 0 to 1"),
        ("node_add_prob = 0.3", "node_add_prob = 0,3", "node_add_prob"),
    ],
)
def test_faults_in_a_config_file_are_named(old, new, message, project):
    (project / "neat.cfg").write_text(CONFIG_FILE.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        compose([*XOR, "algo.config_file=neat.cfg"])


@pytest.mark.parametrize("shared", [True, False])
def test_genomes_that_split_one_link_share_the_node_within_a_generation(shared):
    only_splits = ["node_add_prob=1", "node_delete_prob=0", "conn_add_prob=0", "conn_delete_prob=0"]
    changes = [f"algo.genome.{change}" for change in only_splits]
    search = build(*XOR, "algo.population=40", f"algo.share_splits={shared}", *changes)
    search.step()
    genomes = search.population.values()
    first = {key for genome in genomes for key in genome.nodes} - {0}
    links = {(link.key, link.innovation) for g in genomes for link in g.connections.values()}
    assert len(first) == 2 if shared else len(first) > 30  # XOR starts with two links
    assert len(links) == len(dict(links)) == 2 + 2 * len(first)
    search.step()
    for genome in search.population.values():
        if len(genome.nodes) == 3:
            assert max(genome.nodes) > max(first)


class SearchingForCycles(neat.DefaultGenome):
    def configure_crossover(self, one, other, config):
        super().configure_crossover(one, other, config)
        fitter = max(other, one, key=lambda parent: parent.fitness)
        for key, link in self.connections.items():
            link.enabled = fitter.connections[key].enabled


def breed_by_noise(search, generations):
    rng = random.Random(0)
    for _ in range(generations):
        for member in search.population.values():
            member.fitness = rng.random()
        search.evaluator.generation += 1
        with search._own_random():
            search._breed()


def test_links_do_not_erode_where_fitness_is_noise():
    search = build("algo=neat", "env=acrobot", "algo.population=24")
    breed_by_noise(search, 150)
    for genome in search.population.values():
        nodes, links = genome.size()
        assert links >= 6 * 3 + (nodes - 3)  # A split takes one link, and gives two.


def test_a_population_that_was_saved_breeds_as_it_would_have(project):
    changes = ["node_add_prob=0.5", "node_delete_prob=0.3", "conn_delete_prob=0.5"]
    changes += ["activation_options=[tanh,relu]", "activation_mutate_rate=0.2"]
    settings = [*XOR, "algo.population=20", "algo.species.compatibility_threshold=1.5"]
    settings += ["algo.stagnation.max_stagnation=3", *(f"algo.genome.{c}" for c in changes)]
    whole, resumed = build(*settings), build(*settings)
    for _ in range(6):
        whole.step()
    checkpoint.save(project / "saved", whole.state())
    resumed.restore(checkpoint.load(project / "saved", pytest.fail))
    for _ in range(8):
        assert resumed.step() == whole.step()
    assert [*map(str, resumed.population.values())] == [*map(str, whole.population.values())]


def test_crossover_without_the_search_for_cycles_breeds_what_neat_python_does():
    growing = ["algo.genome.node_add_prob=0.6", "algo.genome.conn_add_prob=0.9"]
    ours, theirs = (build(*XOR, "algo.share_splits=false", *growing) for _ in range(2))
    theirs.config.genome_type = SearchingForCycles
    for _ in range(15):
        metrics = ours.step()
        assert metrics == theirs.step()
    assert metrics["train/nodes_mean"] > 3
    assert [*map(str, ours.population.values())] == [*map(str, theirs.population.values())]


@pytest.mark.parametrize("recurrent", [False, True])
def test_the_first_genomes_descend_from_a_saved_network(recurrent):
    growing = ["algo.genome.node_add_prob=0.9", "algo.genome.conn_add_prob=0.9"]
    settings = ["algo=neat", "env=pendulum", *BRIEF, f"algo.recurrent={recurrent}", *growing]
    settings += ["algo.population=16", "algo.episodes=1", "algo.reproduction.elitism=0"]
    start = train(*settings, "budget.iterations=8", "eval.every=8")
    saved = storage.read(start.dir)
    assert saved.arrays["sizes"][0] > 1

    search = build(*settings, f"model.init_from={start.dir}", "seed=1")
    compiled = [
        compile_genome(genome, search.network.create(genome, search.config))
        for genome in search.population.values()
    ]
    ours = GenomeNetwork(saved.spec["network"], join_genomes([*compiled, saved.arrays]))
    ours.start(lanes := np.arange(17))
    steps = np.random.default_rng(0).normal(size=(5, 3))
    outputs = np.hstack([ours(np.tile(inputs, (17, 1)), lanes) for inputs in steps])
    assert outputs[0] == pytest.approx(outputs[-1], abs=1e-12)
    assert len(np.unique(outputs, axis=0)) > 8
    search.step()
    assert np.array_equal(search.policy().arrays["input_mean"], saved.arrays["input_mean"])

    with pytest.raises(InputError, match=r"model\.init_from: the saved network"):
        compose([*settings, f"model.init_from={start.dir}", f"algo.recurrent={not recurrent}"])
