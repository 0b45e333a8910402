# No network, which is what algo=scripted has.
name: none
init_from: null
