"""Whole generations against evosax with gymnax, neat-python on Gymnasium, and bare Gymnasium."""

from experiments.speed import harness  # isort: skip

import tracemalloc

import gymnasium
import neat
import numpy as np

from experiments import tables

POPULATION, EPISODES, STEPS = 64, 16, 200
OPENES = ("algo=openes", "env=pendulum", "preset=none", *harness.STEADY)
OPENES += (f"algo.population={POPULATION}", f"algo.episodes={EPISODES}")


def evosax_generation(hidden: list[int]) -> harness.Work:
    import flax.linen as nn
    import gymnax
    import jax
    import jax.numpy as jnp
    from evosax.algorithms import Open_ES

    env, rules = gymnax.make("Pendulum-v1")
    layers = [part for width in hidden for part in (nn.Dense(width), nn.tanh)]
    network = nn.Sequential([*layers, nn.Dense(1), lambda x: 2 * nn.tanh(x)])
    key = jax.random.key(0)
    weights = network.init(key, jnp.zeros(3))
    strategy = Open_ES(population_size=POPULATION, solution=weights)
    settings = strategy.default_params

    def episode(member: dict, key: jax.Array) -> jax.Array:
        def step(carry: tuple, _: None) -> tuple:
            seen, state = carry
            seen, state, reward, *_ = env.step_env(key, state, network.apply(member, seen), rules)
            return (seen, state), reward

        return jax.lax.scan(step, env.reset(key, rules), length=STEPS)[1].sum()

    @jax.jit
    def generation(key: jax.Array, state: object) -> tuple:
        key, ask, play, tell = jax.random.split(key, 4)
        population, state = strategy.ask(ask, state, settings)
        keys = jax.random.split(play, EPISODES)
        returns = jax.vmap(jax.vmap(episode, (None, 0)), (0, None))(population, keys)
        return key, strategy.tell(tell, population, -returns.mean(1), state, settings)[0]

    carry = [key, strategy.init(key, weights, settings)]

    def work() -> float:
        carry[:] = jax.block_until_ready(generation(*carry))
        return POPULATION * EPISODES * STEPS

    return work


def neat_python_generation(config: neat.Config) -> harness.Work:
    """With our settings, but with neat-python's own genomes."""
    config.genome_type = neat.DefaultGenome
    env, population = gymnasium.make("Pendulum-v1"), neat.Population(config, seed=0)

    def evaluate(genomes: list, config: neat.Config) -> None:
        for _, genome in genomes:
            network, genome.fitness = neat.nn.FeedForwardNetwork.create(genome, config), 0.0
            for seed in range(10):
                seen, _ = env.reset(seed=seed)
                for _ in range(STEPS):
                    seen, reward, *_ = env.step([2 * network.activate(seen.tolist())[0]])
                    genome.fitness += float(reward)

    def work() -> float:
        population.run(evaluate, 1)
        return POPULATION * 10 * STEPS

    return work


def bare_lander() -> harness.Work:
    env, rng = gymnasium.make("LunarLanderContinuous-v3"), np.random.default_rng(0)

    def work() -> float:
        env.reset(seed=int(rng.integers(2**30)))
        for steps, action in enumerate(rng.uniform(-1, 1, (1000, 2)).astype(np.float32), 1):
            if any(env.step(action)[2:4]):
                return steps
        return 1000

    return work


def growth(name: str, small: tuple[str, ...], large: tuple[str, ...]) -> None:
    """The time and peak memory of a generation ten times the size, as multiples."""
    costs = []
    for overrides in (small, large):
        work = harness.iterations(*OPENES, *overrides)
        work()
        seconds = 1 / harness.rate(lambda work=work: bool(work()), 1.5)
        tracemalloc.start()
        work()
        costs.append((seconds, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    time, memory = np.divide(costs[1], costs[0]).round(1)
    tables.store("growth", {"tenfold": name, "time": time, "memory": memory}, "tenfold")


def main() -> None:
    harness.one_core()
    for hidden in ([16], [64, 64]):
        ours = harness.iterations(*OPENES, f"model.hidden={hidden}")
        name = f"OpenAI-ES on Pendulum, hidden {'x'.join(map(str, hidden))} / evosax + gymnax"
        harness.compare(name, ours, evosax_generation(hidden))

    # Both sides breed the same early generations, since genomes slow down as they grow.
    overrides = ("algo=neat", "env=pendulum", "preset=none")
    harness.iterations(*overrides)()
    ours = harness.iterations(*overrides)
    peer = neat_python_generation(harness.iterations(*overrides).algorithm.config)
    rates = [harness.rate(lambda w=work: sum(w() for _ in range(4)), 1e-9) for work in (ours, peer)]
    harness.record("NEAT on Pendulum / neat-python on Gymnasium", *rates, "steps/s")

    # So small a step keeps the policy, and with it the cost of a step, close to the random one's.
    still = ("algo.learning_rate=1e-9", "algo.episodes=1", "algo.sigma=0.3", "preset=none")
    still += harness.STEADY
    ours = harness.iterations("algo=openes", "env=lander", "env.backend=gymnasium", *still)
    harness.compare("OpenAI-ES on Gymnasium's LunarLander / its bare steps", ours, bare_lander())

    growth("population", ("algo.population=64",), ("algo.population=640",))
    growth("parameters", ("model.hidden=[64,64]",), ("model.hidden=[208,208]",))


if __name__ == "__main__":
    main()
