# `preset=general` puts this in the place of a pair's preset, which leaves the general settings.
{}
