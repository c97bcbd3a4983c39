#include "backend/cpu/product/blocking.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

using Group = ProductPrimitive::Group;
using enum ProductPrimitive::Group;

// Rough costs in cycles, on Zen 3. The first three are for 4 bytes that are packed along their
// rows, packed across them, and written across them.
constexpr double kCopyCost = 0.2;
constexpr double kTransposeCost = 0.6;
constexpr double kScatterCost = 1;
constexpr double kLanesTotalCost = 5;
// From so many uses of each element on, packing it takes little of the time.
constexpr Index kManyUses = 192;
constexpr Index kMostRows = 1024;
constexpr Index kLongestSpan = 4;
// With fewer tasks each, threads need equal shares.
constexpr Index kEnoughTasks = 8;

class Chooser {
 public:
  Chooser(const plan::Call& call, DType type)
      : call_(call), box_(call.box), size_(itemsize(type)), kernels_(product_kernels(type)) {
    for (std::size_t i = 0; i < box_.sizes.size(); ++i)
      groups_.push_back(ProductPrimitive::group_of(call, i));
  }

  Blocking choose(Index threads) {
    choose_kernel();
    limit_blocks();
    chosen_.block = Shape(box_.sizes.size(), 1);
    lengthen_runs();
    for (const Group group : {kK, kN, kM, kBatch}) {
      const Axes& axes = chosen_.groups[group];
      for (std::size_t i = axes.size(); i-- > 0;) {
        while (grow(axes[i], false)) {
        }
      }
    }
    for (std::size_t i = 0; i < box_.sizes.size(); ++i) cut_evenly(i, count(i));
    share_among(threads);
    return chosen_;
  }

 private:
  std::size_t map_of_a() const { return call_.first_map(chosen_.a); }
  std::size_t map_of_b() const { return call_.first_map(1 - chosen_.a); }
  Index total(Group group) const { return chosen_.extent(group, box_.sizes); }
  Index extent(Group group) const { return chosen_.extent(group, chosen_.block); }
  Index count(std::size_t axis) const { return ceil_div(box_.sizes[axis], chosen_.block[axis]); }

  // The elements that lie side by side along axes of the group, from the map's innermost on.
  Index inner_run(std::size_t map, Group group) const {
    Index run = 1;
    for (const Index axis : axes_by_stride(box_, map)) {
      if (groups_[axis] != group) break;
      run *= box_.sizes[axis];
    }
    return run;
  }

  void swap_operands() {
    chosen_.a = 1 - chosen_.a;
    for (Group& group : groups_) group = group == kM ? kN : group == kN ? kM : group;
    list_groups();
  }

  // The kernel goes along N as the destination does if it can, and along K as the larger operand.
  void list_groups() {
    const bool follows_destination = inner_run(plan::kDestination, kN) > 1;
    const bool follows_a = chosen_.form == Form::kDot || inner_run(map_of_a(), kK) > 1;
    const std::array leaders = {plan::kDestination, map_of_a(),
                                follows_destination ? plan::kDestination : map_of_b(),
                                follows_a ? map_of_a() : map_of_b()};
    chosen_.groups = {};
    for (std::size_t i = 0; i < groups_.size(); ++i)
      chosen_.groups[groups_[i]].push_back(static_cast<Index>(i));
    for (const Group group : {kBatch, kM, kN, kK}) {
      const Strides& strides = box_.maps[leaders[group]].strides;
      std::ranges::sort(chosen_.groups[group], {}, [&](Index axis) {
        return std::tuple(strides[axis] != 0, -std::abs(strides[axis]), axis);
      });
    }
  }

  // For one matrix of the batch.
  double cycles_for(Form form) const {
    const auto m = static_cast<double>(total(kM));
    const auto n = static_cast<double>(total(kN));
    const auto k = static_cast<double>(total(kK));
    const Index lanes = kernels_.lanes;
    const double words = static_cast<double>(size_) / 4;
    // A short run is as good as none, unless it is all that the group has.
    const auto follows = [&](std::size_t map, Group group) {
      return inner_run(map, group) >= std::min(lanes, total(group));
    };
    const auto packing = [&](std::size_t map, Group group, double elements, double along) {
      return elements * words * (follows(map, group) ? along : kTransposeCost);
    };
    if (form == Form::kDot) {
      const Index vectors = total(kK) / lanes;
      const double each = static_cast<double>(vectors) * (n < 3 ? 0.75 : 0.6) +
                          static_cast<double>(total(kK) % lanes) + kLanesTotalCost;
      return static_cast<double>(round_up(total(kM), 4)) * n * each +
             packing(map_of_a(), kK, m * k, 0) + packing(map_of_b(), kK, n * k, kCopyCost);
    }
    const auto vectors = static_cast<double>(ceil_div(total(kN), lanes));
    const double each = vectors < 2 || m < 3 ? 0.7 : 0.5;
    const double writing = follows(plan::kDestination, kN) ? kCopyCost : kScatterCost;
    return static_cast<double>(round_up(total(kM), 2)) * vectors * k * each +
           packing(map_of_a(), kK, m * k, 0) + packing(map_of_b(), kN, n * k, kCopyCost) +
           m * n * words * writing;
  }

  void choose_kernel() {
    double least = std::numeric_limits<double>::infinity();
    std::size_t best = 0;
    list_groups();
    for (const std::size_t a : {0, 1}) {
      for (const Form form : {Form::kOuter, Form::kDot}) {
        const bool applies =
            form == Form::kOuter || (kernels_.dot != nullptr && total(kN) <= kernels_.lanes * 2);
        if (!applies || cycles_for(form) >= least) continue;
        least = cycles_for(form);
        chosen_.form = form;
        best = a;
      }
      swap_operands();
    }
    best == 0 ? list_groups() : swap_operands();
  }

  // A block of b stays in the second-level cache. If memory bounds the product, all three blocks
  // do, beside the next ones.
  void limit_blocks() {
    const Tuning& sizes = tuning();
    const bool is_dot = chosen_.form == Form::kDot;
    const Index depth =
        std::max<Index>(is_dot ? 4 * sizes.longest_run / size_ : sizes.longest_run / 16, 2);
    most_[kK] = total(kK) <= depth + depth / 2 ? total(kK) : depth;
    chosen_.is_bound_by_memory = std::min({total(kM), total(kN), 2 * total(kK)}) < kManyUses;
    const Index room = std::max<Index>(sizes.largest_tile / size_, 16);
    const Index panel = is_dot ? kNarrowPanel : kernels_.best_width * kernels_.lanes;
    if (chosen_.is_bound_by_memory) {
      const Index side = std::max<Index>(room / kManyUses, panel);
      const Index rows = std::min(total(kM), std::max(side, room / 2 / (most_[kK] + total(kN))));
      most_[kN] = std::max(room / 2 / (most_[kK] + rows), side / (total(kM) < side ? 4 : 1));
      most_[kM] = std::max(rows, total(kN) > most_[kN] ? side : 0);
      if (total(kN) <= most_[kN] && total(kM) > rows)
        most_[kM] = std::max<Index>(room / 2 / (most_[kK] + total(kN)), 24);
    } else {
      most_[kN] = room * 4 / 3 / most_[kK];
      most_[kM] = std::min(kMostRows, room / 32);
      chosen_.span = kLongestSpan;
    }
    most_[kN] = is_dot ? total(kN) : std::max(most_[kN] / panel * panel, panel);
    room_ = room / 2;
  }

  // Doubles an axis of the block, as far as that fits. A batch grows only while its matrices are
  // small, unless it has the innermost axis of something.
  bool grow(Index axis, bool is_for_run) {
    const Group group = groups_[axis];
    Index& width = chosen_.block[axis];
    const Index elements = extent(kK) * (extent(kM) + extent(kN)) + extent(kM) * extent(kN);
    Index most = group == kBatch ? room_ / elements : most_[group];
    if (group == kBatch && is_for_run) most = kCacheLine / size_;
    const Index wider = std::min({2 * width, box_.sizes[axis], most / (extent(group) / width)});
    if (wider <= width) return false;
    width = wider;
    return true;
  }

  // Each time, the tensor that loses most by its short runs gets longer ones.
  void lengthen_runs() {
    std::vector<std::size_t> maps = {plan::kDestination, map_of_a(), map_of_b()};
    while (!maps.empty()) {
      const auto stop_of = [&](std::size_t map) {
        Index bytes = size_;
        for (const Index axis : axes_by_stride(box_, map)) {
          bytes *= chosen_.block[axis];
          if (count(axis) > 1) return std::pair(bytes, axis);
        }
        return std::pair(std::numeric_limits<Index>::max(), Index{0});
      };
      const auto worst = std::ranges::max_element(maps, {}, [&](std::size_t map) {
        const auto run = static_cast<double>(stop_of(map).first);
        return static_cast<double>(box_.distinct(map)) / run / std::min<double>(run, kCacheLine);
      });
      const auto [bytes, axis] = stop_of(*worst);
      if (bytes >= tuning().longest_run || !grow(axis, true)) maps.erase(worst);
    }
  }

  // Into about that many pieces, of whole cache lines and panels where they are long enough.
  void cut_evenly(std::size_t axis, Index pieces) {
    const Index size = box_.sizes[axis];
    Index& width = chosen_.block[axis] = ceil_div(size, pieces);
    const Group group = groups_[axis];
    Index inner = 1;
    const Axes& axes = chosen_.groups[group];
    for (std::size_t i = axes.size(); std::cmp_not_equal(axes[--i], axis);)
      inner *= chosen_.block[axes[i]];
    const Index round = group == kN ? kernels_.best_width * kernels_.lanes : kCacheLine / size_;
    for (Index period = round / std::gcd(inner, round); period > 1; period /= 2) {
      if (round_up(width, period) > width + width / 4) continue;
      width = std::min(round_up(width, period), size);
      break;
    }
  }

  Index blocks(Group group) const {
    Index all = 1;
    for (const Index axis : chosen_.groups[group]) all *= count(axis);
    return all;
  }

  void share_among(Index threads) {
    const auto tasks = [&] {
      return blocks(kBatch) * blocks(kM) * ceil_div(blocks(kN), chosen_.span);
    };
    const auto is_fair = [&] {
      return tasks() >= kEnoughTasks * threads || tasks() % threads == 0;
    };
    chosen_.span = ceil_div(blocks(kN), ceil_div(blocks(kN), chosen_.span));
    while (!is_fair()) {
      const bool is_wide = extent(kN) * chosen_.span >= extent(kM);
      if (is_wide && chosen_.span > 1) {
        --chosen_.span;
        continue;
      }
      const Group group = extent(kBatch) > 1 ? kBatch : is_wide ? kN : kM;
      if (extent(group) <= (group == kBatch ? 1 : 2 * kernels_.lanes)) return;
      const Index axis = *std::ranges::find_if(chosen_.groups[group],
                                               [&](Index each) { return chosen_.block[each] > 1; });
      const Index before = chosen_.block[axis];
      for (Index pieces = count(axis) + 1; chosen_.block[axis] >= before; ++pieces)
        cut_evenly(axis, pieces);
    }
  }

  const plan::Call& call_;
  const Box& box_;
  Index size_;
  ProductKernels kernels_;
  std::vector<Group> groups_;    // Of each axis.
  std::array<Index, 4> most_{};  // The elements of a block along each group but the batch.
  Index room_ = 0;
  Blocking chosen_;
};

}  // namespace

Index Blocking::extent(Group group, const Shape& sizes) const {
  Index elements = 1;
  for (const Index axis : groups[group]) elements *= sizes[axis];
  return elements;
}

Blocking choose_blocking(const plan::Call& call, DType type, Index threads) {
  return Chooser(call, type).choose(threads);
}

}  // namespace plica::cpu
