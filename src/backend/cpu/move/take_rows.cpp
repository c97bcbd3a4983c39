#include "backend/cpu/move/take_rows.h"

#include <bit>
#include <cstdint>
#include <cstring>

#include "backend/cpu/move/plain_copy.h"
#include "base/convert.h"

namespace plica::cpu {
namespace {

// Rows of more than one load would keep the processor from running far enough ahead.
constexpr Index kRowsAhead = 8;

// With `kBytes` 0, a row has any length. On Zen 5, these loads are 1.5 times as fast as the gather
// instruction of AVX-512.
template <Index kBytes, bool kIsPlain>
bool take_each(TakenRows rows, const std::byte* from, const std::byte* indices, std::byte* to,
               Index count) {
  if constexpr (kIsPlain) rows = {kBytes, kBytes, 0, sizeof(Index), rows.limit};
  const Index bytes = kBytes > 0 ? kBytes : rows.bytes;
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) {
    const auto index = load_element<Index>(indices + i * rows.index_stride);
    if (static_cast<std::uint64_t>(index) >= static_cast<std::uint64_t>(rows.limit)) return false;
    if (kBytes == 0 && i + kRowsAhead < count) {
      const auto later =
          load_element<std::uintptr_t>(indices + (i + kRowsAhead) * rows.index_stride);
      const std::uintptr_t place = reinterpret_cast<std::uintptr_t>(from) + later * rows.step;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): that index has not been checked.
      __builtin_prefetch(reinterpret_cast<void*>(place));
    }
    std::memcpy(to + i * bytes, from + i * rows.from_stride + index * rows.step, bytes);
  }
  return true;
}

}  // namespace

bool take_rows(const TakenRows& rows, const std::byte* from, const std::byte* indices,
               std::byte* to, Index count) {
  if (rows.bytes == 3) return take_each<3, false>(rows, from, indices, to, count);
  if (rows.bytes == 12) return take_each<12, false>(rows, from, indices, to, count);
  if (rows.bytes > 16 || !std::has_single_bit(static_cast<std::uint64_t>(rows.bytes)))
    return take_each<0, false>(rows, from, indices, to, count);
  const bool is_plain =
      rows.step == rows.bytes && rows.from_stride == 0 && rows.index_stride == sizeof(Index);
  return with_size(static_cast<int>(rows.bytes), [&]<Index kBytes>() {
    return is_plain ? take_each<kBytes, true>(rows, from, indices, to, count)
                    : take_each<kBytes, false>(rows, from, indices, to, count);
  });
}

}  // namespace plica::cpu
