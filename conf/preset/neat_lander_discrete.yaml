defaults: [neat_lander]
