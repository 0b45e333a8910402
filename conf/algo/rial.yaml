# RIAL (Foerster et al. 2016): DIAL with messages chosen like actions. See commdqn.yaml.
defaults: [dial, _self_]
name: rial
message: discrete
dru_sigma: null
