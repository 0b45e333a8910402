"""Benchmarks. Each measures rlbench and its peer side by side, and stores the ratio."""
