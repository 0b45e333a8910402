"""Compiled building blocks: the JIT decorators, a vector type, trigonometry and dense layers."""
