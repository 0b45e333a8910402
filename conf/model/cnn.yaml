name: cnn
channels: [4, 8, 8, 8]    # of each convolution
kernels: null             # their sides, with no padding, such as [8, 4, 3]; null is 3, with padding
strides: null             # null halves an image larger than 8 pixels a side, and keeps a smaller one
hidden: [8]               # widths of the layers after them
activation: relu          # of those layers: relu or tanh
init_from: null           # a run folder or policy file whose weights to start from
