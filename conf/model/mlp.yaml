name: mlp
hidden: [16]              # layer widths
activation: tanh          # or relu
init_from: null           # a run folder or policy file whose weights to start from
