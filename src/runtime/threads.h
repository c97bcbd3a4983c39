#pragma once

#include <plica/shape.h>

#include <cstdint>
#include <functional>

namespace plica {

// Brief work is over before a sleeping thread wakes. It gets those that are awake, and wakes the
// others only if more such work has just been done.
enum class Length : std::uint8_t { kLong, kBrief };

// Runs `task(0)` to `task(count - 1)` on the pool, and rethrows the first exception. If another
// thread is using the pool, they run on the calling thread.
void parallel_for(Index count, const std::function<void(Index)>& task,
                  Length length = Length::kLong);

}  // namespace plica
