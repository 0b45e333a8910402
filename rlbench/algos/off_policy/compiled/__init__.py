"""The gradients of the learners' losses in their networks' outputs, written out by hand.

For perceptrons on the CPU, autograd costs more than the arithmetic. These classes have the same
`*_gradient` methods as their learners, on `kernels.backprop`, and a test holds the two equal.
"""
