defaults: [cma_lander]
