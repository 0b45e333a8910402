"""The fields of a car's state, by their indices. Each is a float64, but for the bits in `SEEN`."""

X, Y = 0, 1  # the hull's origin, which the camera follows
HEADING, COS, SIN = 2, 3, 4
VX, VY = 5, 6  # of the centre of mass
YAW_RATE = 7
STEER = 8  # the front wheels' angle to the hull, positive to the left
FRONT_COS, FRONT_SIN = 9, 10  # of their heading
GAS = 11
SPIN = 12  # This and the next two begin four fields each, one for each wheel.
ON_ROAD = 16  # 1 or 0, as the tyres feel it
TOUCHING = 20  # 1 or 0, as they will feel it in the next step
SCORE = 24  # what the dashboard shows
VISITED = 25  # how many tiles have been touched
TILES = 26  # how many the track has
TRACK = 27  # its row among the simulator's courses
SEEN = 28  # The fields from here on have a bit for each tile.
