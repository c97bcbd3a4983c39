#pragma once

#include <memory>

#include "graph/source.h"

namespace plica {

// Leaves work that may read exposed memory to the end of the thread's outermost `Fuse`.
void settle_later(const std::shared_ptr<Source>& source);

}  // namespace plica
