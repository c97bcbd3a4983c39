#include "backend/cpu/product/block.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// Rows that lie a multiple of this many bytes apart would share few sets of the cache.
constexpr Index kCollidingBytes = 256;
// With so few rows of a, packing b would take about as long as multiplying by it.
constexpr Index kFewRows = 72;

Index spaced(Index bytes) { return bytes % kCollidingBytes == 0 ? bytes + kCacheLine : bytes; }

class Builder {
 public:
  using Group = ProductPrimitive::Group;
  using enum ProductPrimitive::Group;

  Builder(const plan::Call& call, DType type, const Blocking& blocking, const Shape& sizes,
          ProductBlock& block)
      : call_(call),
        blocking_(blocking),
        sizes_(sizes),
        block_(block),
        matrices_(block.matrices),
        size_(itemsize(type)),
        kernels_(product_kernels(type)),
        is_dot_(blocking.form == Form::kDot),
        is_outer_(blocking.form == Form::kOuter),
        lanes_(is_outer_ ? kernels_.lanes : 1),
        columns_(ceil_div(extent(kN), lanes_)) {}

  void choose_panels() {
    const int best = is_dot_ ? kNarrowPanel : kernels_.best_width;
    // A last panel of one vector would leave multipliers idle.
    const bool widens_last = best < kNarrowPanel && columns_ % best == 1 && columns_ > best;
    const Index whole = columns_ / best - (widens_last ? 1 : 0);
    const auto last = static_cast<int>(columns_ - whole * best);
    matrices_.panels = {{{best, whole}, {last, last > 0 ? 1 : 0}}};
    const Index elements = extent(kK) * (extent(kM) + extent(kN)) + extent(kM) * extent(kN);
    matrices_.together = std::max<Index>(tuning().register_bytes / 2 / (elements * size_), 1);
    block_.progress = extent(kBatch) * extent(kM) * columns_ * extent(kK);
  }

  void place_a() {
    Strides strides = call_.maps_of(blocking_.a)[0].strides;
    const Index run = contiguous(kK, strides);
    const bool has_runs = run * size_ >= kCacheLine / 2 || run == extent(kK);
    if (!is_plain(blocking_.a) ||
        !(is_dot_ ? run == extent(kK) : has_runs || is_compact(strides, kM))) {
      strides = pack_by_terms(blocking_.a, kM, block_.a);
    }
    matrices_.a_batch = offsets(kBatch, strides);
    matrices_.a_rows = offsets(kM, strides);
    matrices_.a_terms = offsets(kK, strides);
    look_ahead(blocking_.a, kM, block_.a);
    if (block_.a.fetches.empty() && (block_.a.transfer || has_runs) &&
        !blocking_.is_bound_by_memory)
      matrices_.fetched_terms = std::min(kCacheLine / size_, block_.a.transfer ? extent(kK) : run);
  }

  void place_b() {
    const std::size_t operand = 1 - blocking_.a;
    Strides strides = call_.maps_of(operand)[0].strides;
    const std::vector<Index> terms = offsets(kK, strides);
    const Index step = terms.size() > 1 ? terms[1] : 0;
    const auto is_uneven = [&](Index one, Index next) { return next - one != step; };
    const bool is_usable =
        is_dot_ ? contiguous(kK, strides) == extent(kK)
                : contiguous(kN, strides) == columns_ * lanes_ &&
                      std::ranges::adjacent_find(terms, is_uneven) == terms.end() &&
                      (!is_outer_ || (blocking_.extent(kM, blocking_.block) <= kFewRows &&
                                      is_compact(strides, kN)));
    Index panel_bytes = 0;
    matrices_.b_term = step;
    if (!is_plain(operand) || !is_usable) {
      strides = is_dot_ ? pack_by_terms(operand, kN, block_.b) : pack_panels(operand, panel_bytes);
    }
    matrices_.b_batch = offsets(kBatch, strides);
    if (is_dot_) matrices_.b_columns = offsets(kN, strides);
    const Index width = kernels_.best_width;
    for (Index j = 0; is_outer_ && j < columns_; ++j)
      matrices_.b_columns.push_back(panel_bytes > 0 ? j / width * panel_bytes : j * lanes_ * size_);
    look_ahead(operand, kN, block_.b);
  }

  void place_c(bool large) {
    Strides strides = call_.box.maps[plan::kDestination].strides;
    const Index run = contiguous(kN, strides);
    // In the destination, threads would then fight over the lines where their rows meet.
    const bool is_rewritten = blocking_.form == Form::kAxpy;
    if (!call_.epilogue.steps.empty() || run % lanes_ != 0 || is_rewritten) {
      const Strides destination = strides;
      strides = packed({kBatch, kM, kN}, spaced(columns_ * lanes_ * size_), block_.c);
      std::vector<AffineMap> maps = {{0, destination}, {0, strides}};
      for (const AffineMap& map : std::span(call_.box.maps).subspan(call_.first_map(2)))
        maps.push_back({0, map.strides});
      block_.c.transfer.emplace(call_.epilogue, Box{without(kK), std::move(maps)}, large);
    }
    matrices_.c_batch = offsets(kBatch, strides);
    matrices_.c_rows = offsets(kM, strides);
    const std::vector<Index> columns = offsets(kN, strides);
    for (Index j = 0; j < columns_; ++j) matrices_.c_columns.push_back(columns[j * lanes_]);
    const auto is_aligned = [](const std::vector<Index>& all) {
      return std::ranges::all_of(all, [](Index offset) { return offset % kCacheLine == 0; });
    };
    std::vector<Index> starts;
    for (Index j = 0; j < extent(kN); j += run) starts.push_back(columns[j]);
    block_.may_stream = large && is_outer_ && !block_.c.transfer && run * size_ % kCacheLine == 0 &&
                        is_aligned(matrices_.c_batch) && is_aligned(matrices_.c_rows) &&
                        is_aligned(starts);
  }

 private:
  Index extent(Group group) const { return blocking_.extent(group, sizes_); }
  bool is_plain(std::size_t operand) const { return call_.operands[operand].steps.empty(); }

  Shape without(Group group) const {
    Shape sizes = sizes_;
    for (const Index axis : blocking_.groups[group]) sizes[axis] = 1;
    return sizes;
  }

  // Those of the group's elements, in the kernel's order.
  std::vector<Index> offsets(Group group, const Strides& strides) const {
    std::vector<Index> all = {0};
    all.reserve(extent(group));
    const Axes& axes = blocking_.groups[group];
    for (std::size_t i = axes.size(); i-- > 0;) {
      const Index inner = std::ssize(all);
      for (Index n = inner; n < inner * sizes_[axes[i]]; ++n)
        all.push_back(all[n - inner] + strides[axes[i]]);
    }
    return all;
  }

  // How many of them at a time lie side by side.
  Index contiguous(Group group, const Strides& strides) const {
    Index run = 1;
    const Axes& axes = blocking_.groups[group];
    for (std::size_t i = axes.size(); i-- > 0;) {
      if (sizes_[axes[i]] > 1 && strides[axes[i]] != run * size_) break;
      run *= sizes_[axes[i]];
    }
    return run;
  }

  // Whether a matrix of an operand has few gaps, and terms that do not evict each other.
  bool is_compact(const Strides& strides, Group other) const {
    Index span = size_;
    for (const Group group : {kK, other}) {
      for (const Index axis : blocking_.groups[group]) {
        span += (sizes_[axis] - 1) * std::abs(strides[axis]);
        if (group == kK && sizes_[axis] > 8 && std::abs(strides[axis]) > 2 * kCollidingBytes)
          return false;
      }
    }
    return span <= 2 * extent(kK) * extent(other) * size_ || extent(kK) <= 8;
  }

  // The strides of a buffer with three groups, in which the rows along the last have that pitch.
  Strides packed(const std::array<Group, 3>& order, Index pitch,
                 ProductBlock::Buffered& buffer) const {
    Strides strides(sizes_.size(), 0);
    Index stride = size_;
    for (std::size_t g = order.size(); g-- > 0;) {
      const Axes& axes = blocking_.groups[order[g]];
      for (std::size_t i = axes.size(); i-- > 0; stride *= sizes_[axes[i]])
        strides[axes[i]] = stride;
      if (g + 1 == order.size()) stride = pitch;
    }
    buffer.bytes = round_up(stride, kCacheLine);
    return strides;
  }

  // The operand's block with one more map in front, for its target.
  Box source_of(std::size_t operand, Group own, const Strides& target) const {
    Box box{without(own == kM ? kN : kM), {{0, target}}};
    for (const AffineMap& map : call_.maps_of(operand)) box.maps.push_back({0, map.strides});
    return box;
  }

  Strides pack_by_terms(std::size_t operand, Group own, ProductBlock::Buffered& buffer) const {
    Strides strides = packed({kBatch, own, kK}, spaced(extent(kK) * size_), buffer);
    buffer.transfer.emplace(call_.operands[operand], source_of(operand, own, strides));
    return strides;
  }

  // Each panel is one run of memory, if the innermost axis has whole ones.
  Strides pack_panels(std::size_t operand, Index& panel_bytes) {
    const Index width = kernels_.best_width * lanes_;
    const Axes& axes = blocking_.groups[kN];
    const bool has_panels = is_outer_ && !axes.empty() && sizes_[axes.back()] % width == 0;
    matrices_.b_term = has_panels ? width * size_ : spaced(columns_ * lanes_ * size_);
    Strides strides = has_panels ? packed({kBatch, kN, kK}, extent(kK) * size_, block_.b)
                                 : packed({kBatch, kK, kN}, matrices_.b_term, block_.b);
    for (const Index axis : blocking_.groups[kK]) strides[axis] *= has_panels ? width : 1;
    Box box = source_of(operand, kN, strides);
    if (has_panels) {
      panel_bytes = extent(kK) * width * size_;
      box.factor(axes.back(), width);
      box.maps[plan::kDestination].strides[axes.back() + 1] = size_;
    }
    block_.has_padding = extent(kN) % lanes_ != 0;
    block_.b.transfer.emplace(call_.operands[operand], std::move(box));
    return strides;
  }

  // The hardware follows the few rows of the other forms by itself.
  void look_ahead(std::size_t operand, Group own, ProductBlock::Buffered& buffer) const {
    const Box box = source_of(operand, own, Strides(sizes_.size(), 0));
    const plan::Program& program = call_.operands[operand];
    const Index bytes = call_.box.distinct(call_.first_map(operand)) * program.reads[0].itemsize;
    if (!blocking_.is_bound_by_memory || (!is_outer_ && !buffer.transfer) ||
        bytes < 4 * tuning().largest_tile)
      return;
    buffer.fetches = fetches_for(box, program, [](std::size_t read) { return read > 0; });
  }

  const plan::Call& call_;
  const Blocking& blocking_;
  const Shape& sizes_;
  ProductBlock& block_;
  Matrices& matrices_;
  Index size_;
  ProductKernels kernels_;
  bool is_dot_;
  bool is_outer_;
  Index lanes_;  // The elements of a column.
  Index columns_;
};

}  // namespace

ProductBlock::ProductBlock(const plan::Call& call, DType type, const Blocking& blocking,
                           const Shape& sizes, bool large) {
  Builder builder(call, type, blocking, sizes, *this);
  builder.choose_panels();
  builder.place_a();
  builder.place_b();
  builder.place_c(large);
}

}  // namespace plica::cpu
