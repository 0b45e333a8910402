defaults: [openes_hopper]
