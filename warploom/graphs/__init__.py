"""From edges to triangle statistics.

If the graph fits each device, only the work is split: every worker gets all of it, a GPU from the
one before, and counts one of the interleaved shares. If not, it is cut into blocks (tiles.py and
blocks.py), after TriCore (Hu, Liu and Huang, SC 2018). They are measured beforehand and handed out
heaviest first. The host cuts a worker's next block while that worker counts the last. The edges
moved grow with the square root of the graph's size over the memory limit, and the host's cutting
in proportion to it. If other work takes a device's memory, the count restarts in smaller blocks.
"""
