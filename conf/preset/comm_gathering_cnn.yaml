# The window and image views are small, and each pixel is a cell: more layers would blur them.
model: {channels: [24], hidden: [128, 128]}
