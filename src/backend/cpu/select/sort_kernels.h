// Stable sorts of lines, as `SortPrimitive` defines them. Elements become unsigned keys, and for
// their places the keys get those as their lowest bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/kinds/sort.h"

namespace plica::cpu {

struct Sorting {
  DType type;
  bool descends;
  bool gives_places;
  Index length;
  Index kept;
};

// Side by side, so many lines go through a sorting network faster than through a quicksort.
inline constexpr Index kLongestNetwork = 256;

// The two rows that each step puts in order.
using Network = std::vector<std::pair<std::uint16_t, std::uint16_t>>;
Network sorting_network(Index length);

// `keys` has 8 bytes for each element, or 4 for sorted values of up to 4 bytes, and is aligned to a
// cache line. The values and results need not be aligned.
struct SortKernels {
  // One line of adjacent elements, on that many threads.
  void (*along)(const Sorting& sorting, const std::byte* values, std::byte* results,
                std::byte* keys, Index threads);
  // `lines` of them side by side. A row of their values, or of 4-byte places, is whole cache lines.
  void (*across)(const Sorting& sorting, const Network& network, Index lines,
                 const std::byte* values, std::byte* results, std::byte* keys);
};

SortKernels sort_kernels(DType type);

}  // namespace plica::cpu
