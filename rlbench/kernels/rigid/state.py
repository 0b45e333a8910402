"""The solver's constants and records. Units are metres, kilograms, seconds and radians.

A `MACHINE` is what all lanes share: shapes, masses and hinges. A `WORLD` is one lane's state.
A constraint's row holds what stays fixed during the velocity passes of one step.
"""

import math
from typing import Any

import numpy as np

from rlbench.kernels.records import record

single: Any = np.float32  # Constants of this type keep the arithmetic around them in float32.
ZERO, HALF, ONE, FAR = single(0), single(0.5), single(1), single(1e30)

DT = single(1 / 50)
LINEAR_SLOP = single(0.005)  # errors this small are left alone, so that contacts last
ANGULAR_SLOP = single(math.radians(2))
SKIN = single(0.02)  # two polygons touch when they are this close
BOX2D_PASSES = 180  # on velocities, as Gymnasium asks of it

MAX_BODIES, MAX_JOINTS, MAX_CORNERS = 5, 4, 6
MAX_CONTACTS, MAX_POINTS = 12, 6  # for each body

# Corners go anticlockwise. Each has the outward normal of the face from it to the next.
CORNER = record("x y nx ny")
POLYGON = record(ints="count", corners=(CORNER, MAX_CORNERS))
BOX = record("left bottom right top")

SHAPE = record(
    "inverse_mass inverse_inertia"
    " friction"  # against the terrain
    " centre_x centre_y",  # of mass, from the origin of the body's drawing
    polygon=POLYGON,  # about that centre
)
HINGE = record(
    "ax ay bx by"  # the pin, from each body's centre
    " reference"  # the difference of the bodies' angles that counts as zero
    " lower upper",
    ints="a b",
)
EFFORT = record(
    "velocity_tolerance"  # N s: passes end once one of them changes the impulses by less
    " position_tolerance"  # rad: how far past its limit's slop a joint may be left
    " relaxation",  # after the first round, changes of impulse are stretched by this; below 2
    ints="velocity_passes position_passes"  # at most
    " split_motors",  # whether motors are solved apart from their pins, as in Box2D
)
MACHINE = record(
    "gravity",
    ints="body_count joint_count",
    effort=EFFORT,
    shapes=(SHAPE, MAX_BODIES),
    hinges=(HINGE, MAX_JOINTS),
)

POSE = record("x y angle")  # of the centre of mass
VELOCITY = record("x y spin")

# A corner against a face. One of them is the body's, and the other the terrain's.
TOUCH = record(
    "body_x body_y"  # the corner or a point of the face, in the body's frame
    " ground_x ground_y"  # its counterpart, in the world's
    " nx ny"  # the normal towards the body, in the frame of the face's owner
    " body_face"  # 1 if that is the body, else 0
    " skin"  # SKIN, or 0 in a pack's unused points
)
CONTACT_ROW = record("nx ny normal_arm tangent_arm normal_mass tangent_mass")
CONTACT_IMPULSE = record("normal tangent")
POINT = record(
    ints="feature",  # names the corner and the face, to find the point again in the next step
    touch=TOUCH,
    row=CONTACT_ROW,
    impulse=CONTACT_IMPULSE,
)
# A piece of terrain that is near a body.
CONTACT = record(
    "gap end_gap",  # along `axis`, where the body's move begins and ends
    ints="piece axis touching"
    " impacts missed",  # in this step: how many there were, and whether the last did not touch
)
BODY = record(
    "cos sin",  # of the pose's angle
    ints="point_count contact_count"
    " grounded"  # set when any touch begins and cleared when any ends, as Gymnasium does
    " struck",  # whether a touch has ever begun
    pose=POSE,
    velocity=VELOCITY,
    start=POSE,  # where its move began
    bounds=BOX,
    loose_bounds=BOX,  # wider, and moved only when the body leaves them
    outline=POLYGON,  # at `pose`
    points=(POINT, MAX_POINTS),
    contacts=(CONTACT, MAX_CONTACTS),  # the oldest first
)

JOINT_ROW = record(
    "ax ay bx by"  # the pin from each centre, in the world's frame
    " mass_xx mass_xy mass_yy"  # the inverse of the pin's 2x2 matrix K
    " coupling_x coupling_y"  # the pin's impulse that offsets a unit of angular impulse
    " inertia"  # about the pin, of one body against the other
    " drive cap"  # the impulse that takes the joint from rest to the motor's speed, and its bound
)
# Each is 0 if the joint began the step at that limit, and otherwise FAR on the limit's side.
STOPS = record("lower upper")
JOINT_IMPULSE = record("x y angular motor")  # Only a split motor has an impulse of its own.
MOTOR = record("speed max_torque inertia")  # The last is the solver's, for a split motor.
JOINT = record(motor=MOTOR, stops=STOPS, row=JOINT_ROW, impulse=JOINT_IMPULSE)

WORLD = record(
    "still_time"  # for which every body has been slow
    " passes",  # of the present kind, so far
    ints="terrain"  # its row among the terrains
    " asleep"  # whether it fell asleep in the last step
    " settled",  # whether the position passes met their tolerance
    joints=(JOINT, MAX_JOINTS),
    bodies=(BODY, MAX_BODIES),
)
