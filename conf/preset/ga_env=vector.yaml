defaults: [_evolution_env=vector]
