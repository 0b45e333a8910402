defaults: [_evolution_cartpole]
