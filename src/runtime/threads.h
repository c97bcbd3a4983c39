#pragma once

#include <plica/shape.h>

#include <functional>

namespace plica {

// Runs `task(0)` to `task(count - 1)` on the pool, and rethrows the first exception. If another
// thread is using the pool, they run on the calling thread.
void parallel_for(Index count, const std::function<void(Index)>& task);

}  // namespace plica
