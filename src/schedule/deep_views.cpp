#include "schedule/deep_views.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>

#include "backend/cpu/cpu_backend.h"
#include "graph/kinds/take.h"
#include "graph/lock.h"
#include "schedule/evaluate.h"
#include "schedule/recent.h"

namespace plica::schedule {
namespace {

// Fewer views are read faster one by one.
constexpr int kDeepStack = 6;
// How much larger than what is read a table may be.
constexpr double kLargestTable = 8;

// The positions that `views` give, less the lowest, from those of `known` if it has their first.
Operand table_for(const std::vector<View>& views, Range extent, const PositionTable* known) {
  const bool continues = known != nullptr && known->views.size() <= views.size() &&
                         std::equal(known->views.begin(), known->views.end(), views.begin());
  Operand table;
  std::span<const View> left = views;
  if (continues) {
    table = known->positions;
    left = left.subspan(known->views.size());
  } else {
    table = allocate("reshape", cpu::backend(), {extent.size()}, int64);
    auto* const first = reinterpret_cast<std::int64_t*>(table.source->memory.host());
    std::iota(first, first + extent.size(), 0);
    table.layout = Layout(views[0].shape(), views[0].strides(), views[0].offset() - extent.begin);
    left = left.subspan(1);
  }
  for (const View& view : left) {
    if (table.layout.depth() == kDeepStack - 1) table = strided_copy(table);
    table.layout = table.layout.push(view);
  }
  if (left.empty()) return table;
  Operand flat = allocate("reshape", cpu::backend(), table.layout.shape(), int64);
  write_unshared(flat, table);
  flat.layout = Layout({flat.layout.numel()});
  return flat;
}

}  // namespace

std::optional<Operand> through_table(const Operand& operand) {
  Source& source = *operand.source;
  if (operand.layout.depth() < kDeepStack || operand.parts || &source.backend != &cpu::backend() ||
      !memory_of(source)) {
    return std::nullopt;
  }
  std::vector<View> views = operand.layout.views();
  views.pop_back();
  const Range extent = operand.extent().positions;
  const double most = kLargestTable * operand.snapshot_bytes() / itemsize(operand.dtype);
  const auto is_large = [&](Index size) { return static_cast<double>(size) > most; };
  if (is_large(extent.size()) || std::ranges::any_of(views, is_large, &View::numel))
    return std::nullopt;

  std::shared_ptr<const PositionTable> known;
  {
    const GraphLock lock;
    known = source.table;
  }
  const Operand positions = table_for(views, extent, known.get());
  known = std::make_shared<const PositionTable>(PositionTable{std::move(views), positions});
  {
    const GraphLock lock;
    source.table.swap(known);
  }
  const Operand values{operand.source, Layout({extent.size()}, {1}, extent.begin), operand.dtype};
  return Internals::operand(
      "reshape", defer(std::make_unique<Take>(values, positions, 0), Layout(operand.layout.top())));
}

}  // namespace plica::schedule
