name: linear
init_from: null           # a run folder or policy file whose weights to start from
