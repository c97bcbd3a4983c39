#include "backend/cpu/select/scatter.h"

#include <plica/device.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <vector>

#include "backend/cpu/tuning.h"
#include "base/cache_line.h"
#include "base/checked.h"
#include "base/convert.h"
#include "base/shapes.h"
#include "runtime/threads.h"

namespace plica::cpu {
namespace {

// An element at a random place takes about as long as copying this many bytes.
constexpr Index kPlaceCost = 16;

// A run of elements for each point.
struct Runs {
  std::span<const Index> places;
  Index step;
  Index value_step;
  Index length = 1;
  Index stride = 0;
  Index value_stride = 0;
  // A thread takes the places that fall to its share.
  std::uint64_t share = 0;
  std::uint64_t shares = 1;
};

template <class T, bool kAdds>
[[gnu::always_inline]] inline void put(std::byte* to, const std::byte* from) {
  if constexpr (kAdds) {
    const T a = load_element<T>(to);
    const T b = load_element<T>(from);
    T sum;
    if constexpr (kIsSmallFloat<T>) {
      sum = convert<T>(convert<float>(a) + convert<float>(b));
    } else if constexpr (kind(dtype_of<T>) == Kind::Signed) {
      __builtin_add_overflow(a, b, &sum);
    } else {
      sum = static_cast<T>(a + b);
    }
    std::memcpy(to, &sum, sizeof(T));
  } else {
    std::memcpy(to, from, sizeof(T));
  }
}

template <class T, bool kAdds>
void put_runs(const Runs runs, std::byte* target, const std::byte* values) {
  constexpr Index kSize = sizeof(T);
  if (runs.length == 1) {
    for (const Index place : runs.places) {
      put<T, kAdds>(target + place * runs.step, values);
      values += runs.value_step;
    }
    return;
  }
  for (Index point = 0; point < std::ssize(runs.places); ++point) {
    const std::uint64_t mixed =
        static_cast<std::uint64_t>(runs.places[point]) * 0x9E3779B97F4A7C15U >> 32;
    if (mixed * runs.shares >> 32 != runs.share) continue;
    std::byte* __restrict const to = target + runs.places[point] * runs.step;
    const std::byte* __restrict const from = values + point * runs.value_step;
    if (runs.stride == kSize && runs.value_stride == kSize) {
      for (Index i = 0; i < runs.length; ++i) put<T, kAdds>(to + i * kSize, from + i * kSize);
    } else if (runs.stride == kSize && runs.value_stride == 0) {
      for (Index i = 0; i < runs.length; ++i) put<T, kAdds>(to + i * kSize, from);
    } else {
      for (Index i = 0; i < runs.length; ++i)
        put<T, kAdds>(to + i * runs.stride, from + i * runs.value_stride);
    }
  }
}

using PutRuns = void (*)(Runs runs, std::byte* target, const std::byte* values);

PutRuns runs_kernel(DType type, bool adds) {
  return visit_dtype(
      type, [&]<class T>() -> PutRuns { return adds ? put_runs<T, true> : put_runs<T, false>; });
}

// Integers add up to the same in any order, so each thread fills a table of its own.
void add_in_tables(const Scatter& work, PutRuns kernel, Index threads, std::byte* target,
                   const std::byte* values) {
  const Index size = itemsize(work.type);
  std::vector<std::vector<std::byte>> tables(threads);
  parallel_for(threads, [&](Index i) {
    const Range share = share_of(std::ssize(work.places), i, threads);
    tables[i].resize(work.limit * size + kCacheLine);
    kernel({work.places.subspan(share.begin, share.size()), size, work.value_step},
           tables[i].data(), values + share.begin * work.value_step);
  });
  constexpr Index kFirst = 0;
  for (const std::vector<std::byte>& table : tables)
    kernel({{&kFirst, 1}, 0, 0, work.limit, work.step, size}, target, table.data());
}

}  // namespace

void scatter(const Scatter& work, std::byte* target, const std::byte* values) {
  const PutRuns kernel = runs_kernel(work.type, work.adds);
  const Index points = std::ssize(work.places);
  Box outer = work.rest;
  Box inner = work.rest;
  std::fill(inner.sizes.begin(), inner.sizes.begin() + work.inner, 1);
  std::fill(outer.sizes.begin() + work.inner, outer.sizes.end(), 1);
  inner.fuse_to_rows();
  Runs runs{work.places,
            work.step,
            work.value_step,
            inner.sizes.back(),
            inner.maps[0].strides.back(),
            inner.maps[1].strides.back()};
  for (std::size_t i = 0; i + 1 < inner.sizes.size(); ++i) {
    outer.sizes.push_back(inner.sizes[i]);
    for (const std::size_t map : {0, 1})
      outer.maps[map].strides.push_back(inner.maps[map].strides[i]);
  }
  const Index run_bytes = runs.length * itemsize(work.type);
  const Index rounds = outer.volume();
  const Index threads = std::clamp<Index>(
      rounds * points * (kPlaceCost + run_bytes) / tuning().waking_from, 1, num_threads());
  if (threads > 1 && work.rest.volume() == 1 && work.adds && is_integer(work.type) &&
      work.limit > 0 && 4 * threads * work.limit <= points)
    return add_in_tables(work, kernel, threads, target + outer.maps[0].offset,
                         values + outer.maps[1].offset);
  const bool shares_places = rounds < threads && run_bytes >= 2 * kCacheLine;
  parallel_for(threads, [&](Index thread) {
    Runs own = runs;
    if (shares_places) std::tie(own.share, own.shares) = std::pair(thread, threads);
    const Range share = shares_places ? Range{0, rounds} : share_of(rounds, thread, threads);
    for (Index round = share.begin; round < share.end; ++round) {
      const Indices index = unflatten(round, outer.sizes);
      kernel(own, target + outer.maps[0].at(index), values + outer.maps[1].at(index));
    }
  });
}

}  // namespace plica::cpu
