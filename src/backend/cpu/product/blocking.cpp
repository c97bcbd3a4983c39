#include "backend/cpu/product/blocking.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <optional>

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
constexpr double kLanesTotalCost = 3;
constexpr double kShortRowCost = 3;  // Of moving one that is less than a vector.
// From so many uses of each element on, packing it takes little of the time.
constexpr Index kManyUses = 192;
constexpr Index kMostRows = 1024;
constexpr Index kLongestSpan = 4;
constexpr Index kMostAxpyRows = 8;
// With fewer tasks each, threads need equal shares.
constexpr Index kEnoughTasks = 8;
// Fetching and packing an element takes as long as so many of its uses.
constexpr Index kUsesPerPacking = 12;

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

  // The kernel goes along N as the larger of the destination and b does if it can, and along K as
  // a.
  void list_groups() {
    const bool follows_destination = inner_run(plan::kDestination, kN) > 1 &&
                                     (2 * total(kM) > total(kK) || inner_run(map_of_b(), kN) == 1);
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
      const auto vectors = static_cast<double>(ceil_div(total(kK), lanes));
      const double each = vectors * (n < 3 ? 0.75 : 0.6) + kLanesTotalCost;
      return m * n * each + packing(map_of_a(), kK, m * k, 0) +
             packing(map_of_b(), kK, n * k, kCopyCost);
    }
    const auto vectors = static_cast<double>(ceil_div(total(kN), lanes));
    const double writing = follows(plan::kDestination, kN) ? kCopyCost : kScatterCost;
    if (form == Form::kAxpy)
      return m * vectors * k * 0.7 + packing(map_of_b(), kN, n * k, 0) + m * n * words * writing;
    const double each = vectors < 2 || m < 3 ? 0.7 : 0.5;
    return static_cast<double>(round_up(total(kM), 2)) * vectors * k * each +
           packing(map_of_a(), kK, m * k, 0) + packing(map_of_b(), kN, n * k, kCopyCost) +
           m * n * words * writing + (total(kN) < lanes ? (m + k) * kShortRowCost : 0);
  }

  bool applies(Form form) const {
    if (kernels_.of(form) == nullptr) return false;
    if (form == Form::kDot) return total(kN) <= 2 * kernels_.lanes && total(kK) >= kernels_.lanes;
    return form == Form::kOuter || (total(kM) <= kMostAxpyRows && total(kK) >= 8 &&
                                    inner_run(map_of_b(), kN) >= 8 * kernels_.lanes);
  }

  void choose_kernel() {
    double least = std::numeric_limits<double>::infinity();
    std::size_t best = 0;
    list_groups();
    for (const std::size_t a : {0, 1}) {
      for (const Form form : {Form::kOuter, Form::kDot, Form::kAxpy}) {
        if (!applies(form) || cycles_for(form) >= least) continue;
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
    // Small blocks would pack an operand again for each, unless they have all of K.
    const Index uses = std::min({total(kM), total(kN), 2 * total(kK)});
    chosen_.is_bound_by_memory =
        chosen_.form != Form::kOuter || uses < (most_[kK] < total(kK) ? kManyUses / 3 : kManyUses);
    const Index room = std::max<Index>(sizes.largest_tile / size_, 16);
    const Index panel = is_dot ? kNarrowPanel : kernels_.best_width * kernels_.lanes;
    room_ = room / 2;
    if (chosen_.form == Form::kAxpy) {
      most_[kM] = total(kM);
      most_[kN] = std::min(total(kN), std::max(2 * sizes.longest_run / size_, panel));
      most_[kK] = std::max<Index>(room / most_[kN] / 8 * 8, 8);
      return;
    }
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
    // Rows that are read in place, and once, need no room.
    if (is_dot && call_.operands[chosen_.a].steps.empty() && inner_run(map_of_a(), kK) >= most_[kK])
      most_[kM] *= 8;
    most_[kN] = is_dot ? total(kN) : std::max(most_[kN] / panel * panel, panel);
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

  Index tasks() const { return blocks(kBatch) * blocks(kM) * ceil_div(blocks(kN), chosen_.span); }

  // That of the busiest thread, in multiply-adds for each term.
  Index time_on(Index threads) const {
    const Index lanes = chosen_.form == Form::kDot ? 1 : kernels_.lanes;
    const Index rows = extent(kM);
    const Index columns = round_up(extent(kN), lanes) * chosen_.span;
    return ceil_div(tasks(), threads) * extent(kBatch) *
           (rows * columns + kUsesPerPacking * (rows + columns));
  }

  // Makes the tasks smaller along the group, if they can be.
  bool cut_finer(Group group) {
    if (group == kN && chosen_.span > 1) {
      chosen_.span = ceil_div(blocks(kN), ceil_div(blocks(kN), chosen_.span - 1));
      return true;
    }
    if (extent(group) <= (group == kBatch ? 1 : kernels_.lanes)) return false;
    const Index axis = *std::ranges::find_if(chosen_.groups[group],
                                             [&](Index each) { return chosen_.block[each] > 1; });
    const Index before = chosen_.block[axis];
    for (Index pieces = count(axis) + 1; chosen_.block[axis] >= before; ++pieces)
      cut_evenly(axis, pieces);
    return true;
  }

  // Takes the best cut each time, and in the end the best blocking on that way.
  void share_among(Index threads) {
    chosen_.span = ceil_div(blocks(kN), ceil_div(blocks(kN), chosen_.span));
    std::pair best(time_on(threads), chosen_);
    while (threads > 1 && tasks() < kEnoughTasks * threads) {
      const Blocking before = chosen_;
      std::optional<std::pair<Index, Blocking>> next;
      for (const Group group : {kBatch, kM, kN}) {
        chosen_ = before;
        if (cut_finer(group) && (!next || time_on(threads) < next->first))
          next.emplace(time_on(threads), chosen_);
      }
      if (!next) break;
      chosen_ = next->second;
      if (next->first < best.first) best = std::move(*next);
    }
    chosen_ = std::move(best.second);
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
