#include "symbolic/step.h"

#include <plica/splice.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "symbolic/view.h"

namespace plica::symbolic {
namespace {

// Two entries for each of `dims`.
template <class ToPair>
Dims paired(const Dims& dims, const ToPair& to_pair) {
  Dims sizes;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const std::pair<Dim, Dim> pair = to_pair(i);
    sizes.insert(sizes.end(), {pair.first, pair.second});
  }
  return sizes;
}

// Steps come from the members of `Transform`, but also from pickles.
void check_counts(const Step& step) {
  const std::size_t axes = step.axes.size();
  const std::size_t sizes = step.sizes.size();
  const Move move = step.move;
  if ((move == Move::kSplice && axes != 2) || (move == Move::kPush && sizes % 2 != 1) ||
      (move == Move::kDiagonal && (axes != 2 || sizes != 1)) ||
      (move == Move::kWindow && (axes != 1 || sizes != 2))) {
    fail("{}: a step cannot have {} axes and {} sizes", kMoveNames[static_cast<int>(move)], axes,
         sizes);
  }
}

}  // namespace

Step make_step(const Dims& before, Move move, Axes axes, Dims sizes) {
  Step step{move, std::move(axes), std::move(sizes), {}};
  check_counts(step);
  if (move == Move::kSplice) {
    step.shape = Splice{step.axes[0], step.axes[1], step.sizes}.apply(before);
    return step;
  }
  step.shape = step.apply(SymbolicLayout(before)).shape();
  for (Index& axis : step.axes) axis += axis < 0 ? std::ssize(before) : 0;
  if (move == Move::kFlip) std::ranges::sort(step.axes);
  return step;
}

Step reshape_step(const Dims& before, const Dims& after) {
  return make_step(before, Move::kSplice, {0, std::ssize(before)}, after);
}

std::optional<Step> inverse(const Dims& before, const Step& step) {
  const auto keep_from = [&](const auto& begin_of) {
    return make_step(step.shape, Move::kShrink, {}, paired(before, [&](std::size_t i) {
                       return std::pair<Dim, Dim>(begin_of(i), begin_of(i) + before[i]);
                     }));
  };
  switch (step.move) {
    case Move::kSplice: {
      const auto first = before.begin() + step.axes[0];
      return Step{Move::kSplice,
                  {step.axes[0], std::ssize(step.sizes)},
                  Dims(first, first + step.axes[1]),
                  before};
    }
    case Move::kPermute:
      return Step{Move::kPermute, inverse_permutation(step.axes), {}, before};
    case Move::kFlip:
      return step;
    case Move::kPad:
      return keep_from([&](std::size_t i) { return step.sizes[2 * i]; });
    case Move::kExpand:
      for (std::size_t i = 0; i < before.size(); ++i) {
        if (step.shape[i] < before[i]) return std::nullopt;
      }
      return keep_from([](std::size_t) { return Dim(0); });
    default:
      return std::nullopt;
  }
}

Step lifted(const Dims& outer, const Dims& before, const Step& step) {
  const Index count = std::ssize(outer);
  Axes axes = step.axes;
  for (Index& axis : axes) axis += count;
  Dims leading;
  switch (step.move) {
    case Move::kSplice:
      axes[1] = step.axes[1];
      break;
    case Move::kPermute:
      for (Index axis = count; axis-- > 0;) axes.insert(axes.begin(), axis);
      break;
    case Move::kExpand:
      leading = outer;
      break;
    case Move::kShrink:
      leading = paired(outer, [&](std::size_t i) { return std::pair<Dim, Dim>(0, outer[i]); });
      break;
    case Move::kStep:
      leading = Dims(count, 1);
      break;
    case Move::kPad:
      leading = Dims(2 * count, 0);
      break;
    case Move::kPush: {
      const Dims strides = gapless_strides<Dim>(concatenated(outer, before), Order::C);
      leading = paired(outer, [&](std::size_t i) { return std::pair(outer[i], strides[i]); });
      break;
    }
    default:
      break;
  }
  return make_step(concatenated(outer, before), step.move, axes, concatenated(leading, step.sizes));
}

std::string describe(const Dims& before, const Step& step) {
  const std::string_view name = kMoveNames[static_cast<int>(step.move)];
  switch (step.move) {
    case Move::kSplice:
      if (step.axes[1] == std::ssize(before)) return "reshape(" + to_string(step.sizes) + ")";
      return "splice" + to_string(Splice{step.axes[0], step.axes[1], step.sizes});
    case Move::kPermute:
    case Move::kFlip:
      return fmt::format("{}({})", name, to_string(step.axes));
    case Move::kExpand:
    case Move::kStep:
      return fmt::format("{}({})", name, to_string(step.sizes));
    case Move::kShrink:
    case Move::kPad:
      return fmt::format("{}([{}])", name,
                         joined(step.pairs<BasicRange<Dim>>(), ", ", [](const auto& pair) {
                           return to_string(Dims{pair.begin, pair.end});
                         }));
    case Move::kDiagonal:
      return fmt::format("{}({}, {}, {})", name, step.sizes[0], step.axes[0], step.axes[1]);
    case Move::kWindow:
      return fmt::format("{}({}, {}, {})", name, step.axes[0], step.sizes[0], step.sizes[1]);
    case Move::kPush:
      break;
  }
  return fmt::format("{}({})", name, to_string(step.pushed_view()));
}

Axes inverse_permutation(const Axes& axes) {
  Axes places(axes.size(), 0);
  for (std::size_t i = 0; i < axes.size(); ++i) places[axes[i]] = static_cast<Index>(i);
  return places;
}

Dims concatenated(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace plica::symbolic
