// The ways to copy plain bytes, of which the fastest is the copy limit. They have C's linkage, for
// the benchmarks in Python.
#pragma once

#include <cstddef>

extern "C" {

// Way 0 is memcpy. With AVX, ways 1 and 2 use streaming stores, on one page and on four at a time.
int plica_copy_ways();

// Copies the share of `bytes` that falls to one of `threads`.
void plica_copy_share(int way, char* to, const char* from, std::size_t bytes, std::size_t thread,
                      std::size_t threads);
}
