// Compiles the kernels of chain.h once per instruction set.
#include <algorithm>
#include <cstring>

#include "backend/cpu/compute/chain.h"
#include "backend/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/compute/chain_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "backend/cpu/compute/links-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

#if PLICA_HAS_HALVES
// Enough vectors to hide the time that a link takes to decode, and an addition to finish.
constexpr int kVectors = HWY_TARGET == HWY_AVX2 ? 8 : 16;
static_assert(kVectors * kVectorBytes <= Chain::kBlockBytes);

// A block has two halves, which overlap to serve any length from one of them on. Shorter rows take
// a smaller block, all of whose vectors may overlap.
template <class T>
using WholeBlock = Block<T, kVectors, 2>;
template <class T>
using ShortBlock = Block<T, kVectors / 2, kVectors / 2>;

// Less than a vector goes through memory that has room for one.
template <class T>
HWY_NOINLINE void run_on_few(const Chain& chain, const RowPlace* places, std::byte* spare,
                             Range columns) {
  SmallVector<RowPlace, 48> padded;
  for (std::size_t i = 0; i < chain.places.size(); ++i) {
    const auto [first, element] = places[i];
    padded.push_back({element == 0 ? first : spare, element});
    if (element == 0) continue;
    std::memset(spare, 0, kVectorBytes);
    std::memcpy(spare, first + columns.begin * element, columns.size() * element);
    spare += kVectorBytes;
  }
  run_links<ShortBlock<T>>(chain.links, padded.data(), 0, {0, kLanes<T>});
  for (std::size_t i = 0; i < padded.size(); ++i) {
    const auto [first, element] = places[i];
    if (chain.places[i].is_written)
      std::memcpy(first + columns.begin * element, padded[i].first, columns.size() * element);
  }
}

template <class T>
void run_chain(const Chain& chain, std::byte* const* places, std::byte* scratch, Range elements,
               Index row_length, int fewest_fetched) {
  constexpr Index kWhole = kVectors * kLanes<T>;
  SmallVector<RowPlace, 48> now;
  Index row = elements.begin < row_length ? 0 : elements.begin / row_length;
  for (const Chain::Place& place : chain.places) {
    now.push_back({place.index >= 0 ? places[place.index] + row * place.spacing.row
                                    : scratch + (-1 - place.index) * Chain::kBlockBytes,
                   place.spacing.element});
  }
  // A short slice is one of those between which a `Lookahead` fetches.
  const int far = chain.tensors >= fewest_fetched && elements.size() * Index{sizeof(T)} > kFetchLead
                      ? chain.tensors
                      : 0;
  for (;; ++row) {
    Range columns{std::max<Index>(elements.begin - row * row_length, 0),
                  std::min(elements.end - row * row_length, row_length)};
    // A rest of up to half a block is left to short ones, and is at least a vector if it can be.
    const Index rest = (columns.size() - 1) % kWhole + 1;
    const Index short_part = rest > kWhole / 2 ? 0 : rest < kLanes<T> ? rest + kLanes<T> : rest;
    const Index middle = std::max(columns.end - short_part, columns.begin);
    if (middle > columns.begin)
      run_links<WholeBlock<T>>(chain.links, now.data(), far, {columns.begin, middle});
    columns.begin = middle;
    if (columns.size() >= kLanes<T>) {
      run_links<ShortBlock<T>>(chain.links, now.data(), far, columns);
    } else if (columns.size() > 0) {
      run_on_few<T>(chain, now.data(), scratch + chain.spills * Chain::kBlockBytes, columns);
    }
    if ((row + 1) * row_length >= elements.end) return;
    for (std::size_t i = 0; i < now.size(); ++i) now[i].first += chain.places[i].spacing.row;
  }
}

ChainKernels select_chain_kernels(DType lanes) {
  return visit_dtype(lanes, []<class T>() -> ChainKernels {
    if constexpr (std::is_floating_point_v<T> || kind(dtype_of<T>) == Kind::Unsigned)
      return {run_chain<T>, kVectors, kVectors * kLanes<T>};
    return {};
  });
}
#else
ChainKernels select_chain_kernels(DType /*lanes*/) { return {}; }
#endif

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_chain_kernels);

ChainKernels chain_kernels(DType lanes) {
  return HWY_DYNAMIC_DISPATCH(select_chain_kernels)(lanes);
}

}  // namespace plica::cpu
#endif
