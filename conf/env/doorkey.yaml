name: doorkey
id: minigrid:MiniGrid-DoorKey-5x5-v0
wrappers: [minigrid.wrappers.ImgObsWrapper]   # The mission's text never changes.
max_steps: 250
