// Each thread keeps its recent nodes in the order of their making, and evaluates the older ones
// when they grow too many or hold too much memory.
#pragma once

#include <memory>
#include <span>

#include "graph/node.h"

namespace plica::schedule {

// A tensor with that layout, whose source is `node`.
Tensor defer(std::unique_ptr<Node> node, Layout layout);

// To be called before these sources are evaluated. If they end a loop, its steps that are still
// pending run first, by the plans that the earlier ones had.
void finish_loop(std::span<const std::shared_ptr<Source>> sources);

// Leaves this thread's recent nodes pending, and starts afresh.
void forget_recent();

}  // namespace plica::schedule
