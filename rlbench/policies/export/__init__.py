"""Policies as ONNX graphs. Each step of acting has a twin here in torch, which can be traced."""
