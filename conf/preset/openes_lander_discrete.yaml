defaults: [openes_lander]
