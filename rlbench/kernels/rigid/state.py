"""The solver's constants and layouts. Units are metres, kilograms, seconds and radians.

A world is one lane's whole state, with its terrain. Every field is a float32, so a count is a whole
float and a flag is 0 or 1.
"""

import math
from typing import Any

import numpy as np

from rlbench.kernels.records import record

Ref = Any  # a `staged.records.Record`

FAR = 1e30
DT = 1 / 50
LINEAR_SLOP = 0.005  # errors this small are left alone, so that contacts last
ANGULAR_SLOP = math.radians(2)
SKIN = 0.02  # two polygons touch when they are this close
BOX2D_PASSES = 180  # on velocities, as Gymnasium asks of it
MAX_POINTS = 6  # of touch, for each body

# What can change without a new build. All but `gravity` are the fields of an `Effort`.
SETTINGS = record(
    "gravity velocity_tolerance position_tolerance relaxation velocity_passes position_passes"
)

POSE = record("x y angle")  # of the centre of mass
VELOCITY = record("x y spin")
BOX = record("left bottom right top")

# A piece of terrain is an edge, or a box that hangs below its top edge.
PIECE = record(
    "number"  # of an edge from 0 up, and of a box from -1 down
    " left_x left_y right_x right_y"
    " nx ny"  # the edge's upward normal
    " depth"  # of a box, or else 0
)
# A piece that is near a body.
CONTACT = record(
    "gap axis"  # the widest gap between the two, and the face along whose normal it lies
    " touching"
    " threat",  # whether the body's last move may have taken it into the piece
    piece=PIECE,
)

# A corner against a face. One of them is the body's, and the other the terrain's.
TOUCH = record(
    "body_x body_y"  # the corner or a point of the face, in the body's frame
    " ground_x ground_y"  # its counterpart, in the world's
    " nx ny"  # the normal towards the body, in the frame of the face's owner
    " body_face"  # 1 if that is the body, else 0
    " skin"  # SKIN, or 0 in a pack's unused points
)
CONTACT_IMPULSE = record("normal tangent")
POINT = record(
    "feature",  # names the corner and the face, to find the point again in the next step
    touch=TOUCH,
    impulse=CONTACT_IMPULSE,
)
# Unused points are all zeros.
POINTS = record("count", points=(POINT, MAX_POINTS))

# What a move changes of a body.
MOTION = record(
    "cos sin",  # of the pose's angle
    pose=POSE,
    velocity=VELOCITY,
    start=POSE,  # where the move began
    bounds=BOX,
    loose_bounds=BOX,  # wider, and moved only when the body leaves them
)
MOTION_FIELDS: tuple[str, ...] = MOTION.names or ()

# Each is 0 if the joint began the step at that limit, and otherwise FAR on the limit's side.
STOPS = record("lower upper")
JOINT_IMPULSE = record("x y angular motor")  # Only a split motor has an impulse of its own.
JOINT = record(motor=record("speed max_torque"), stops=STOPS, impulse=JOINT_IMPULSE)


def body_layout(contacts: int) -> np.dtype:
    """Return the layout of a body that has room for so many contacts."""
    return record(
        "grounded"  # set when any touch begins and cleared when any ends, as Gymnasium does
        " struck"  # whether a touch has ever begun
        " threatened"  # whether any contact is a threat
        " contact_count",
        **{name: MOTION[name] for name in MOTION_FIELDS},
        touches=POINTS,
        contacts=(CONTACT, contacts),  # the oldest first
    )


def world_layout(bodies: int, joints: int, contacts: int, /, **more: np.dtype) -> np.dtype:
    """Return the layout of a world, with some more fields at its end."""
    return record(
        "still_time"  # for which every body has been slow
        " asleep"  # whether it fell asleep in the last step
        " passes"  # of the present kind, so far
        " settled",  # whether the position passes met their tolerance
        joints=(JOINT, (joints,)),
        bodies=(body_layout(contacts), (bodies,)),
        **more,
    )
