# Elman layers: each reads its own output of the step before.
name: rnn
hidden: [16]              # layer widths
init_from: null           # a run folder or policy file whose weights to start from
