# For any environment; a preset for the pair goes on top.
budget: {iterations: 200}
