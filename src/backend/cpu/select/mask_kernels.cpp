// Compiles the search for true bytes once per instruction set.
#include "backend/cpu/select/mask_kernels.h"

#include <plica/device.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "backend/cpu/targets.h"
#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "runtime/host_memory.h"
#include "runtime/interrupts.h"
#include "runtime/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/select/mask_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Each word gets the truths of 64 bytes. Returns how many are true.
Index pack_truths(const std::uint8_t* mask, Index size, std::uint64_t* words) {
  const hn::CappedTag<std::uint8_t, 64> d;
  Index count = 0;
  for (Index first = 0; first < size; first += 64) {
    std::uint64_t word = 0;
    Index i = 0;
    for (; first + 64 <= size && i < 64; i += hn::Lanes(d)) {
      std::uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Ne(hn::LoadU(d, mask + first + i), hn::Zero(d)),
                        reinterpret_cast<std::uint8_t*>(&bits));
      word |= bits << i;
    }
    for (; i < std::min<Index>(64, size - first); ++i)
      word |= std::uint64_t{mask[first + i] != 0} << i;
    words[first / 64] = word;
    count += std::popcount(word);
  }
  return count;
}

// Whole vectors go to a buffer first, since they would reach into another thread's places.
void write_places(const std::uint64_t* words, Range which, Index* places) {
  constexpr Index kWords = 16;
  const hn::CappedTag<std::uint32_t, 16> d;
  constexpr Index kLanes = hn::MaxLanes(d);
  HWY_ALIGN std::uint32_t found[64 * kWords + kLanes];
  for (Index first = which.begin; first < which.end; first += kWords) {
    Index count = 0;
    for (Index w = 0; w < std::min(kWords, which.end - first); ++w) {
      const std::uint64_t word = words[first + w];
      for (Index i = 0; i < 64 && word != 0; i += kLanes) {
        const std::uint64_t bits = word >> i;
        const auto is_true = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&bits));
        const auto numbers =
            hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<std::uint32_t>(64 * w + i)));
        hn::StoreU(hn::Compress(numbers, is_true), d, found + count);
        count += static_cast<Index>(hn::CountTrue(d, is_true));
      }
    }
    for (Index i = 0; i < count; ++i) places[i] = 64 * first + found[i];
    places += count;
  }
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(pack_truths);
HWY_EXPORT(write_places);

// The mask is read once, so the places fit their memory even if it changes meanwhile.
TruePlaces true_places(const std::byte* mask, Index size) {
  const Index all = ceil_div(size, 64);
  const Buffer packed = allocate_host(all * Index{sizeof(std::uint64_t)});
  auto* const words = reinterpret_cast<std::uint64_t*>(packed.host());
  const Index shares =
      std::clamp<Index>(2 * size / std::max<Index>(tuning().threads_from, 1), 1, 4 * num_threads());
  const Length length = 2 * size < tuning().waking_from ? Length::kBrief : Length::kLong;
  if (length == Length::kLong) announce_long_work();
  Indices starts(shares, 0);
  const auto pack = [&](Index i) {
    const Range share = share_of(all, i, shares);
    starts[i] = HWY_DYNAMIC_DISPATCH(pack_truths)(
        reinterpret_cast<const std::uint8_t*>(mask) + 64 * share.begin,
        std::min(64 * share.end, size) - 64 * share.begin, words + share.begin);
  };
  parallel_for(shares, std::cref(pack), length);
  Index count = 0;
  for (Index& start : starts) count += std::exchange(start, count);
  TruePlaces places{allocate_host(count * Index{sizeof(Index)}), count};
  const auto write = [&](Index i) {
    HWY_DYNAMIC_DISPATCH(write_places)(words, share_of(all, i, shares),
                                       reinterpret_cast<Index*>(places.memory.host()) + starts[i]);
  };
  parallel_for(shares, std::cref(write), length);
  return places;
}

}  // namespace plica::cpu
#endif
