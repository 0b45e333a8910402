# Weights that change within an episode, by Hebbian rules that evolution finds (Najarro and Risi 2020).
name: hebbian
hidden: [16]              # layer widths
plasticity: 0.1           # scales every change of a weight
init_from: null           # a run folder or policy file whose rules to start from
