#pragma once

#include "runtime/buffer.h"
#include "runtime/pool.h"

namespace plica {

// Uninitialised memory that starts on a cache line. Large buffers get huge pages, and come from the
// pool.
Buffer allocate_host(Index bytes);

Pool& host_pool();

}  // namespace plica
