# Your own ask/tell class
defaults: [_strategy, _self_]
name: null                # the class's name, unless given
family: es
sigma: 0.1
strategy:
  _target_: null          # module.Class; further keys here go to its constructor
