#!/bin/sh
# Starts ViZDoom's engine, beside a watcher that ends it if the pipe from its owner breaks.
# An owner that closes the engine itself sends a line first, and the watcher then just leaves.
(read -r _ < "/dev/fd/$RLBENCH_DOOM_PIPE" || kill -KILL $$) > /dev/null 2>&1 &
exec "$RLBENCH_DOOM_ENGINE" "$@"
