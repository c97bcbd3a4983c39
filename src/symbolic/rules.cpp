#include "symbolic/rules.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "symbolic/arithmetic.h"
#include "symbolic/simplify.h"
#include "symbolic/splice.h"

namespace plica::symbolic {
namespace {

using Offer = std::optional<Rewrite>;

Dims part(const Dims& shape, Index begin, Index end) {
  return {shape.begin() + begin, shape.begin() + end};
}

Step splice(const Dims& before, Index axis, Index count, Dims dims) {
  return make_step(before, Move::kSplice, {axis, count}, std::move(dims));
}

// The axes that a splice takes from the shape before it, and gives to the shape after it.
Range taken(const Step& step) { return {step.axes[0], step.axes[0] + step.axes[1]}; }
Range given(const Step& step) { return {step.axes[0], step.axes[0] + std::ssize(step.sizes)}; }

// Where the splices from step `begin` on end.
std::size_t end_of_splices(const Site& site, std::size_t begin) {
  while (site.is(begin, Move::kSplice)) ++begin;
  return begin;
}

Axes composed(const Axes& first, const Axes& second) {
  Axes axes;
  for (const Index axis : second) axes.push_back(first[axis]);
  return axes;
}

bool does_nothing(const Dims& before, const Step& step) {
  const auto is_short = [&](Index axis) { return before[axis] <= 1; };
  if (step.move == Move::kPermute) return std::ranges::is_sorted(step.axes);
  if (step.move == Move::kFlip) return std::ranges::all_of(step.axes, is_short);
  return step.move != Move::kPush && step.shape == before;
}

Offer cancel_inverse(const Site& site) {
  if (site.steps.size() < 2 || site.steps[1].shape != site.before) return std::nullopt;
  if (inverse(site.before, site.steps[0]) != site.steps[1]) return std::nullopt;
  return Rewrite{2, {}};
}

Offer drop_idle(const Site& site) {
  if (does_nothing(site.before, site.steps[0])) return Rewrite{1, {}};
  for (std::size_t i = 0; site.is(i, Move::kSplice); ++i) {
    if (site.steps[i].shape == site.before) return Rewrite{i + 1, {}};
  }
  return std::nullopt;
}

// This absorbs coercions, and fuses nested unflattens, overlapping flattens, and a flatten with an
// unflatten. A splice that only adds or drops unit axes also joins one that it touches.
Offer fuse_splices(const Site& site) {
  if (!site.is(0, Move::kSplice) || !site.is(1, Move::kSplice)) return std::nullopt;
  const Step& first = site.steps[0];
  const Step& second = site.steps[1];
  const Range a = given(first);
  const Range b = taken(second);
  const bool only_units =
      std::min({taken(first).size(), a.size(), b.size(), given(second).size()}) == 0;
  if (std::min(a.end, b.end) - std::max(a.begin, b.begin) < (only_units ? 0 : 1)) {
    return std::nullopt;
  }
  const Index begin = std::min(a.begin, b.begin);
  const Index untouched = std::ssize(first.shape) - std::max(a.end, b.end);
  return Rewrite{2,
                 {splice(site.before, begin, std::ssize(site.before) - untouched - begin,
                         part(second.shape, begin, std::ssize(second.shape) - untouched))}};
}

Offer trim_splice(const Site& site) {
  if (!site.is(0, Move::kSplice)) return std::nullopt;
  const Dims& after = site.steps[0].shape;
  Range from = taken(site.steps[0]);
  Range to = given(site.steps[0]);
  const auto both_left = [&] { return from.size() > 0 && to.size() > 0; };
  while (both_left() && site.before[from.begin] == after[to.begin]) to.begin = ++from.begin;
  for (; both_left() && site.before[from.end - 1] == after[to.end - 1]; --to.end) --from.end;
  if (from == taken(site.steps[0])) return std::nullopt;
  return Rewrite{1, {splice(site.before, from.begin, from.size(), part(after, to.begin, to.end))}};
}

// Cuts where the outer axes, or the inner ones, hold as many elements on both sides.
Offer split_splice(const Site& site) {
  if (!site.is(0, Move::kSplice)) return std::nullopt;
  const Range axes = taken(site.steps[0]);
  const Dims from = part(site.before, axes.begin, axes.end);
  const Dims& to = site.steps[0].sizes;
  const auto products = [](const Dims& dims) {
    std::pair<Dims, Dims> sides = {{}, slice_sizes(dims)};
    std::exclusive_scan(dims.begin(), dims.end(), std::back_inserter(sides.first), Dim(1),
                        std::multiplies<>());
    return sides;
  };
  const auto [outer_from, inner_from] = products(from);
  const auto [outer_to, inner_to] = products(to);
  for (Index i = 1; i < std::ssize(from); ++i) {
    for (Index j = 1; j < std::ssize(to); ++j) {
      if (outer_from[i] != outer_to[j] && inner_from[i] != inner_to[j]) continue;
      // Only an empty shape can agree on one side and differ on the other.
      if (differ(outer_from[i], outer_to[j]) || differ(inner_from[i], inner_to[j])) continue;
      const Step outer = splice(site.before, axes.begin, i, part(to, 0, j));
      return Rewrite{1,
                     {outer, splice(outer.shape, axes.begin + j, axes.size() - i,
                                    part(to, j, std::ssize(to)))}};
    }
  }
  return std::nullopt;
}

Offer order_splices(const Site& site) {
  if (!site.is(0, Move::kSplice) || !site.is(1, Move::kSplice)) return std::nullopt;
  const Step& inner = site.steps[0];
  const Step& outer = site.steps[1];
  if (taken(outer).end > taken(inner).begin) return std::nullopt;
  const Step first = splice(site.before, outer.axes[0], outer.axes[1], outer.sizes);
  const Index shift = given(outer).size() - taken(outer).size();
  return Rewrite{2,
                 {first, splice(first.shape, inner.axes[0] + shift, inner.axes[1], inner.sizes)}};
}

Offer fuse_permutes(const Site& site) {
  if (!site.is(0, Move::kPermute) || !site.is(1, Move::kPermute)) return std::nullopt;
  const Axes axes = composed(site.steps[0].axes, site.steps[1].axes);
  return Rewrite{2, {make_step(site.before, Move::kPermute, axes, {})}};
}

Offer fuse_flips(const Site& site) {
  if (!site.is(0, Move::kFlip) || !site.is(1, Move::kFlip)) return std::nullopt;
  Axes axes;
  std::ranges::set_symmetric_difference(site.steps[0].axes, site.steps[1].axes,
                                        std::back_inserter(axes));
  return Rewrite{2, {make_step(site.before, Move::kFlip, axes, {})}};
}

Offer permute_before_flip(const Site& site) {
  if (!site.is(0, Move::kFlip) || !site.is(1, Move::kPermute)) return std::nullopt;
  const Step& permute = site.steps[1];
  const Axes axes = composed(inverse_permutation(permute.axes), site.steps[0].axes);
  return Rewrite{2, {permute, make_step(permute.shape, Move::kFlip, axes, {})}};
}

Offer permute_before_pad(const Site& site) {
  if (!site.is(0, Move::kPad) || !site.is(1, Move::kPermute)) return std::nullopt;
  const Step permute = make_step(site.before, Move::kPermute, site.steps[1].axes, {});
  const Dims& cells = site.steps[0].sizes;
  Dims moved;
  for (const Index axis : permute.axes)
    moved.insert(moved.end(), {cells[2 * axis], cells[2 * axis + 1]});
  return Rewrite{2, {permute, make_step(permute.shape, Move::kPad, {}, moved)}};
}

// A pad takes in another, and a shrink that removes only padding.
Offer fuse_borders(const Site& site) {
  const bool shrinks = site.is(1, Move::kShrink);
  if (!site.is(0, Move::kPad) || !(shrinks || site.is(1, Move::kPad))) return std::nullopt;
  Dims cells = site.steps[0].sizes;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Dim& size = site.steps[1].sizes[i];
    cells[i] += !shrinks ? size : i % 2 == 0 ? -size : size - site.steps[0].shape[i / 2];
    if (!(cells[i] >= 0)) return std::nullopt;
  }
  return Rewrite{2, {make_step(site.before, Move::kPad, {}, cells)}};
}

Offer unit_permute_as_splice(const Site& site) {
  if (!site.is(0, Move::kPermute)) return std::nullopt;
  Axes moved;
  std::ranges::copy_if(site.steps[0].axes, std::back_inserter(moved),
                       [&](Index axis) { return site.before[axis] != 1; });
  if (!std::ranges::is_sorted(moved)) return std::nullopt;
  return Rewrite{1, {reshape_step(site.before, site.steps[0].shape)}};
}

Offer tiling_window_as_splice(const Site& site) {
  if (!site.is(0, Move::kWindow)) return std::nullopt;
  const Step& window = site.steps[0];
  const Index axis = window.axes[0];
  const Dim& count = window.shape[axis];
  const Dim& size = window.sizes[0];
  if ((count != 1 && size != window.sizes[1]) || count * size != site.before[axis]) {
    return std::nullopt;
  }
  const Step split = splice(site.before, axis, 1, {count, size});
  Axes axes(split.shape.size(), 0);
  std::iota(axes.begin(), axes.end(), 0);
  std::rotate(axes.begin() + axis + 1, axes.begin() + axis + 2, axes.end());
  return Rewrite{1, {split, make_step(split.shape, Move::kPermute, axes, {})}};
}

// An interchange pays only through the steps that then meet, so both rules fuse those too.
Steps simplest_splices(const Dims& before, Steps first, std::span<const Step> second) {
  first.insert(first.end(), second.begin(), second.end());
  return simplified(before, std::move(first)).steps;
}

Offer permute_before_reshape(const Site& site) {
  const std::size_t begin = site.is(0, Move::kPermute) ? 1 : 0;
  const std::size_t middle = end_of_splices(site, begin);
  if (middle == begin || !site.is(middle, Move::kPermute)) return std::nullopt;
  const Reshape reshape = reshape_of(shape_before(site.before, site.steps, begin),
                                     site.steps.subspan(begin, middle - begin));
  const std::optional<PermuteThenReshape> swapped = interchange(reshape, site.steps[middle].axes);
  if (!swapped) return std::nullopt;
  const std::size_t end = end_of_splices(site, middle + 1);
  Steps steps = simplest_splices(swapped->reshape.from(), steps_of(swapped->reshape),
                                 site.steps.subspan(middle + 1, end - middle - 1));
  const Axes axes = begin == 1 ? composed(site.steps[0].axes, swapped->axes) : swapped->axes;
  steps.insert(steps.begin(), make_step(site.before, Move::kPermute, axes, {}));
  return Rewrite{end, std::move(steps)};
}

Offer reshape_before_permute(const Site& site) {
  const std::size_t middle = end_of_splices(site, 0);
  const std::size_t end = end_of_splices(site, middle + 1);
  if (!site.is(middle, Move::kPermute) || end == middle + 1) return std::nullopt;
  const Reshape reshape =
      reshape_of(site.steps[middle].shape, site.steps.subspan(middle + 1, end - middle - 1));
  const std::optional<ReshapeThenPermute> swapped = interchange(site.steps[middle].axes, reshape);
  if (!swapped) return std::nullopt;
  Steps steps = simplest_splices(site.before, {site.steps.begin(), site.steps.begin() + middle},
                                 steps_of(swapped->reshape));
  const bool another = site.is(end, Move::kPermute);
  const Axes axes = another ? composed(swapped->axes, site.steps[end].axes) : swapped->axes;
  steps.push_back(make_step(swapped->reshape.to(), Move::kPermute, axes, {}));
  return Rewrite{another ? end + 1 : end, std::move(steps)};
}

// Cancelling comes first, so that a transform and its inverse fold up from the middle before
// another rule changes either half.
constexpr Rule kRules[] = {
    {"cancel a step with its inverse", cancel_inverse},
    {"drop steps that do nothing", drop_idle},
    {"fuse overlapping splices", fuse_splices},
    {"trim the axes that a splice keeps", trim_splice},
    {"split a splice into independent ones", split_splice},
    {"order independent splices", order_splices},
    {"fuse permutes", fuse_permutes},
    {"fuse flips", fuse_flips},
    {"permute before flipping", permute_before_flip},
    {"fuse padding with padding or its removal", fuse_borders},
    {"permute before padding", permute_before_pad},
    {"splice in place of moving unit axes", unit_permute_as_splice},
    {"splice in place of windows that tile their axis", tiling_window_as_splice},
    {"permute before reshaping", permute_before_reshape},
    {"reshape before permuting", reshape_before_permute},
};

}  // namespace

std::span<const Rule> rules() { return kRules; }

}  // namespace plica::symbolic
