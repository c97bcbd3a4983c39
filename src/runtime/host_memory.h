#pragma once

#include "runtime/buffer.h"

namespace plica {

// Uninitialised memory that starts on a cache line. Large buffers get huge pages, and return to a
// pool when freed, because faulting in a fresh buffer costs more than filling it.
Buffer allocate_host(Index bytes);

// The bytes that wait in the pool. `PLICA_POOL_MB` caps them.
Index pooled_host_bytes();

void empty_host_pool();

}  // namespace plica
