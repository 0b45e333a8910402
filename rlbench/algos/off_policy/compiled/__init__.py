"""The learners' compiled twins: the gradients of their losses in the networks' outputs, in NumPy.

For perceptrons on the CPU, autograd costs more than the arithmetic. `gradient.twin` says when a
twin stands in, and a test holds each equal to its learner's torch losses.
"""
