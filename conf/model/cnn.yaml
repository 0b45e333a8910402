name: cnn
channels: [4, 8, 8, 8]    # of 3x3 convolutions; each halves an image larger than 8 pixels a side
hidden: [8]               # widths of the layers after them
activation: relu          # of those layers: relu or tanh
init_from: null           # a run folder or policy file whose weights to start from
