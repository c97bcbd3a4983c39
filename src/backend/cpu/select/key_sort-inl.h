// Sorting unsigned keys: by VQSort, on several threads, only the first few, or by a network.
#if defined(PLICA_KEY_SORT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PLICA_KEY_SORT_INL_H
#undef PLICA_KEY_SORT_INL_H
#else
#define PLICA_KEY_SORT_INL_H
#endif

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "backend/cpu/select/sort_kernels.h"
#include "base/cache_line.h"
#include "runtime/threads.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline Range intersection(Range a, Range b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

template <class Key>
void sort_keys(std::span<Key> keys) {
  // VQSort takes as long for fewer as for this many.
  if (keys.size() <= 16) return std::sort(keys.begin(), keys.end());
  hwy::Sorter()(keys.data(), keys.size(), hwy::SortAscending());
}

// Each row of `lines` keys is whole cache lines.
template <class Key>
void run_network(const Network& network, Index lines, Key* keys) {
  const hn::CappedTag<Key, kCacheLine / sizeof(Key)> d;
  for (const auto& [first, second] : network) {
    Key* const low = keys + first * lines;
    Key* const high = keys + second * lines;
    for (Index i = 0; i < lines; i += hn::Lanes(d)) {
      const auto a = hn::Load(d, low + i);
      const auto b = hn::Load(d, high + i);
      hn::Store(hn::Min(a, b), d, low + i);
      hn::Store(hn::Max(a, b), d, high + i);
    }
  }
}

// Puts at least the lowest `kept` of a line's keys in order at `keys`.
template <class Key>
struct KeySort {
  static constexpr Index kBlock =
      2048;  // Of keys that are made at a time, in the first-level cache.
  static constexpr Index kSamplesPerThread = 512;
  static constexpr Key kHighest = std::numeric_limits<Key>::max();

  void run(Index threads) const {
    if (2 * kBlock + 8 * kept <= length) return only_lowest();
    if (threads > 1) return in_buckets(threads);
    for (Index first = 0; first < length; first += kBlock)
      make({first, std::min(first + kBlock, length)}, keys + first);
    sort_keys(std::span(keys, length));
    finish({0, length});
  }

  // Copies those from `low` to `high` to `to` if that is not null, and counts them.
  static Index pick(std::span<const Key> block, Key low, Key high, Key* to) {
    const hn::ScalableTag<Key> d;
    HWY_ALIGN Key picked[kBlock + hn::MaxLanes(d)];
    const auto width = static_cast<Key>(high - low);
    Index count = 0;
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= block.size(); i += hn::Lanes(d)) {
      const auto each = hn::LoadU(d, &block[i]);
      const auto is_within = hn::Not(hn::Gt(hn::Sub(each, hn::Set(d, low)), hn::Set(d, width)));
      if (to != nullptr) hn::StoreU(hn::Compress(each, is_within), d, picked + count);
      count += static_cast<Index>(hn::CountTrue(d, is_within));
    }
    for (; i < block.size(); ++i) {
      picked[count] = block[i];
      count += static_cast<Key>(block[i] - low) <= width;
    }
    if (to != nullptr) std::memcpy(to, picked, count * sizeof(Key));
    return count;
  }

  template <class Visit>
  void for_each_block(Range range, const Visit& visit) const {
    HWY_ALIGN Key block[kBlock];
    for (Index first = range.begin; first < range.end; first += kBlock) {
      const Range part{first, std::min(first + kBlock, range.end)};
      make(part, block);
      visit(std::span<const Key>(block, part.size()));
    }
  }

  // Keeps the candidates that are no higher than the `kept`-th so far.
  void only_lowest() const {
    Index count = 0;
    Index room = 2 * kept;
    Key highest = kHighest;
    for_each_block({0, length}, [&](std::span<const Key> block) HWY_ATTR {
      count += pick(block, 0, highest, keys + count);
      if (count <= room) return;
      sort_keys(std::span(keys, count));
      highest = keys[kept - 1] | unsure;
      count = unsure == 0 ? kept : std::upper_bound(keys, keys + count, highest) - keys;
      room = 2 * count + kBlock;
    });
    sort_keys(std::span(keys, count));
    finish({0, count});
  }

  // The highest key of each bucket, from a sample. They rise.
  std::vector<Key> splitters(Index threads) const {
    std::vector<Key> sample(std::min(kSamplesPerThread * threads, length));
    for (Index i = 0; i < std::ssize(sample); ++i) {
      // An irregular place in each stretch avoids the periods of the line.
      const Range stretch = share_of(length, i, std::ssize(sample));
      const Index place = stretch.begin + i * i * 7919 % stretch.size();
      make({place, place + 1}, &sample[i]);
    }
    sort_keys(std::span(sample));
    std::vector<Key> highest;
    for (Index i = 1; i < threads; ++i)
      highest.push_back(sample[i * std::ssize(sample) / threads] | unsure);
    highest.push_back(kHighest);
    highest.erase(std::unique(highest.begin(), highest.end()), highest.end());
    return highest;
  }

  // Each thread deals a share of the keys into buckets, and then sorts one.
  void in_buckets(Index threads) const {
    const std::vector<Key> highest = splitters(threads);
    const Index buckets = std::ssize(highest);
    std::vector<Index> places(buckets * threads, 0);
    const auto deal = [&](bool copies) HWY_ATTR {
      parallel_for(threads, [&](Index share) HWY_ATTR {
        std::vector<Index> next(buckets);
        for (Index i = 0; i < buckets; ++i) next[i] = places[i * threads + share];
        for_each_block(share_of(length, share, threads), [&](std::span<const Key> block) HWY_ATTR {
          for (Index i = 0; i < buckets; ++i)
            next[i] += pick(block, i == 0 ? 0 : highest[i - 1] + 1, highest[i],
                            copies ? keys + next[i] : nullptr);
        });
        for (Index i = 0; i < buckets; ++i) places[i * threads + share] = next[i];
      });
    };
    deal(false);
    Index start = 0;
    for (Index& place : places) start += std::exchange(place, start);
    deal(true);
    parallel_for(buckets, [&](Index i) HWY_ATTR {
      const Range bucket{i == 0 ? 0 : places[i * threads - 1], places[(i + 1) * threads - 1]};
      if (bucket.begin >= kept) return;
      sort_keys(std::span(keys + bucket.begin, bucket.size()));
      finish(bucket);
    });
  }

  KeySort(const auto& maker, const auto& finisher, Key* memory, Index all, Index first, Key ties)
      : make(std::cref(maker)),
        finish(std::cref(finisher)),
        keys(memory),
        length(all),
        kept(first),
        unsure(ties) {}

  std::function<void(Range, Key*)> make;  // Writes the keys of those elements.
  std::function<void(Range)> finish;      // Gets each range of `keys` once it is in order.
  Key* keys;
  Index length;
  Index kept;
  Key unsure;  // Keys that differ only in these bits stay together.
};

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
