# For any environment; a preset for the pair goes on top.
defaults: [es]
