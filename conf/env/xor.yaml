name: xor
id: rlbench/XOR
