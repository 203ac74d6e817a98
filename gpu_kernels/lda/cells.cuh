// Reads a row of counts four cells at a time.
#include "warp.cuh"

__device__ inline int filled(int4 four) { return (four.x != 0) + (four.y != 0) + (four.z != 0) + (four.w != 0); }
