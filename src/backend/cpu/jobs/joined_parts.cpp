#include "backend/cpu/jobs/joined_parts.h"

#include <algorithm>
#include <cstdint>

#include "backend/cpu/kernels.h"

namespace plica::cpu {
namespace {

constexpr Index kApart = Index{1} << 56;

Index source_of(Index offset) { return (offset + kApart / 2) / kApart; }

}  // namespace

std::optional<plan::Region> joined(const plan::Region& region, const Shape& tile) {
  const std::vector<plan::Part>& parts = region.parts;
  const plan::Part& first = parts[0];
  const Index count = std::ssize(parts);
  if (count < 2 || count > Butterfly::kMostWays || !has_butterflies() ||
      first.box.volume() * count != region.box.volume())
    return std::nullopt;
  const auto axis =
      std::ranges::mismatch(first.box.sizes, region.box.sizes).in1 - first.box.sizes.begin();
  if (region.box.sizes[axis] != count || tile[axis] != count) return std::nullopt;
  for (Index i = 0; i < count; ++i) {
    const plan::Part& part = parts[i];
    if (!part.program.steps.empty() || part.start[axis] != i || part.box.sizes[axis] != 1 ||
        part.box.maps[plan::kFirstRead].strides != first.box.maps[plan::kFirstRead].strides)
      return std::nullopt;
  }
  plan::Part whole = first;
  whole.box.sizes = region.box.sizes;
  whole.box.maps[plan::kDestination] = region.box.maps[plan::kDestination];
  whole.box.maps[plan::kFirstRead].strides[axis] = kApart;
  return plan::Region{region.box, {std::move(whole)}};
}

bool reads_sources_by_rows(const Move& move) {
  return move.family == Family::kButterfly &&
         std::ranges::none_of(move.offset_table, source_of, &Offsets::from) &&
         std::ranges::none_of(move.loops,
                              [](const Loop& loop) { return source_of(loop.stride.from); });
}

Rows rows_in_sources(const Move& move, const plan::Region& region, std::span<const Buffer> slots) {
  const auto address = [&](Index source) {
    const plan::Part& part = region.parts[source];
    return reinterpret_cast<std::intptr_t>(slots[part.program.reads[0].slot].host()) +
           part.box.maps[plan::kFirstRead].offset;
  };
  Rows rows;
  for (const Index row : move.from_rows)
    rows.push_back(row - source_of(row) * kApart + address(source_of(row)) - address(0));
  return rows;
}

}  // namespace plica::cpu
