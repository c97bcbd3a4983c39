#pragma once

#include <plica/shape.h>

namespace plica::schedule {

// What decides when work runs. No value depends on any of it, but for the last bits of a sum.
struct Tuning {
  // A thread's recent nodes are cut when there are this many, into segments of at least that many.
  // A step of a loop must fit the first; the second keeps a chain's passes few.
  Index most_recent = 192;
  Index shortest_segment = 10;
  // Where so many bytes cross that they leave the nearer caches, several steps share a trip through
  // memory: a segment has that many additions for each element, or else that many nodes.
  double uncached_bytes = 3 << 20;
  double uncached_work = 96;
  Index uncached_segment = 96;
  // Work this deep is evaluated at a cut, even if its result is larger than what it reads.
  int deep = 32;
  // This bounds the recursion of lowering and of destruction.
  int deepest = 192;
  // Memory from this size on is worth a look at what keeps it alive.
  Index large_bytes = Index{256} << 10;
  // An evaluation's fixed cost, in the elements that one addition goes through in that time.
  Index overhead = 16384;
};

const Tuning& tuning();
// Lets tests force every kind of cut. No other thread may be using plica.
void set_tuning(const Tuning& tuning);

}  // namespace plica::schedule
