# Your own torch.nn.Module, from flat observations (batch, inputs) to (batch, outputs).
name: torch
_target_: null            # module.Class; further keys here go to its constructor
init_from: null           # a run folder or policy file whose weights to start from
search_frozen: false      # true: evolution also searches parameters with requires_grad=False
