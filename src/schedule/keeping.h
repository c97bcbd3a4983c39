// Which pending results are worth their memory. All of this needs the lock of graph/lock.h.
#pragma once

#include <memory>
#include <vector>

#include "graph/subgraph.h"

namespace plica::schedule {

struct Kept {
  std::shared_ptr<Source> source;
  const char* reason;
};

// The sources that an evaluation should keep besides its results.
std::vector<Kept> worth_keeping(Subgraph& subgraph, const Results& results);

// Notes what an evaluation computes, so that later ones know what is being computed again.
void note_computed(Subgraph& subgraph);

// Whether it is never kept unless all of it is asked for.
bool is_too_large(const Node& node);
// Whether a result is so much smaller than what it reads that keeping it costs next to nothing.
bool shrinks(const Node& node);
// Whether it is so much larger that it is better computed wherever it is needed.
bool expands(const Node& node);

}  // namespace plica::schedule
