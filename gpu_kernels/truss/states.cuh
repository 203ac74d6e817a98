// What peeling knows of an edge. Both words lie in one sector, since a triangle needs both.
constexpr int NEVER = 0x7fffffff;

struct __align__(8) State {
  int support;  // its triangles whose edges are all left
  int round;    // in which it goes; NEVER until that is known
};
