name: bitflip
id: rlbench/BitFlip
kwargs:
  bits: 15
