#pragma once

#include <plica/shape.h>

namespace plica {

// The bytes in which memory moves to and from a CPU's caches.
inline constexpr Index kCacheLine = 64;

}  // namespace plica
