// Which thread has which graph.
#pragma once

#include <memory>

#include "graph/source.h"

namespace plica {

Graph& this_thread_graph();

// Brings the source of a handle into this thread's graph. Memory that nobody else is using moves
// there. Otherwise the two graphs become one, for good.
void adopt(const std::shared_ptr<Source>& source, const detail::Handle& handle);

}  // namespace plica
