// One union-find over the edges that holds the groups of every truss at once: a merge tree in
// the triplet form of Smirnov and Morozov (TopoInVis 2017), which takes unions in any order.
//
// A level is a truss less 2. An edge's link says "up to this level, I am in one group with that
// elder edge". Edges of higher levels are the elder, and among equals those of higher numbers.
// A link that was once true stays true, so a stale read costs a retry at worst.
#include "warp.cuh"

struct Link {
  u64 bits;  // 16 for the edge's own level, 16 for the link's, which is 0 in a root, and the elder

  __device__ static Link of(u64 own, u64 level, u32 elder) { return {own << 48 | level << 32 | elder}; }
  __device__ int own() const { return bits >> 48; }
  __device__ int level() const { return bits >> 32 & 0xffff; }
  __device__ int elder() const { return (int)bits; }
};

struct Node {
  int edge;
  Link link;

  __device__ Node(const u64* links, int edge) : edge(edge), link{links[edge]} {}
  __device__ u64 age() const { return (u64)link.own() << 32 | edge; }
};

// The eldest edge of a node's group at `level`. Paths are halved on the way.
__device__ inline Node eldest(u64* links, Node node, int level) {
  while (node.link.level() >= level) {
    const Node next(links, node.link.elder());
    if (next.link.level() >= node.link.level()) {
      const Link shorter = Link::of(node.link.own(), node.link.level(), next.link.elder());
      atomicCAS(links + node.edge, node.link.bits, shorter.bits);
    }
    node = next;
  }
  return node;
}

__device__ inline void join(u64* links, Node a, Node b, int level) {
  if (a.link.elder() == b.link.elder() && min(a.link.level(), b.link.level()) >= level) return;
  while (true) {
    a = eldest(links, a, level), b = eldest(links, b, level);
    if (a.edge == b.edge) return;
    if (a.age() > b.age()) {
      const Node elder = a;
      a = b, b = elder;
    }
    const u64 seen = atomicCAS(links + a.edge, a.link.bits, Link::of(a.link.own(), level, b.edge).bits);
    if (seen != a.link.bits) {
      a.link.bits = seen;
      continue;
    }
    // The link that was replaced held at a lower level, and passes on to the elder.
    if (!(level = a.link.level())) return;
    a = Node(links, a.link.elder());
  }
}
