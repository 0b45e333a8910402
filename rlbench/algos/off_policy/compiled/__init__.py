"""The learners' compiled twins, which find the gradients of their losses without autograd.

For perceptrons on the CPU, autograd costs more than the arithmetic. `gradient.twin` says when a
twin stands in, and a test holds each equal to its learner's torch losses.
"""
