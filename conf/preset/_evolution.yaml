# What all evolution shares, on any environment; a preset for the pair goes on top.
budget: {iterations: 200}
