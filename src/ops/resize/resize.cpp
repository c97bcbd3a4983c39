#include "graph/kinds/resize.h"

#include <plica/builders.h>
#include <plica/fuse.h>
#include <plica/resize.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/text.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/joins.h"
#include "ops/promotion.h"
#include "ops/resize/filters.h"

namespace plica {
namespace {

constexpr std::array<std::string_view, 5> kMethodNames = {"nearest", "linear", "cubic", "lanczos",
                                                          "area"};
// Each tap in fixed point is off by up to 1/64 of a level, and by a third of that as a rule. Half a
// level in all keeps a result within one of Pillow's, which rounds after each axis.
constexpr Index kMostFixedTaps = 40;

// Two axes share a pass only if one result reads no more elements, so that tiles and blocks have
// room for many.
constexpr Index kLargestWindow = 400;
// Longer sums would drift in float32.
constexpr Index kMostSingleTaps = 256;

struct ResizedAxis {
  Index axis;
  Resampling filter;
};

// As of version 13. Earlier ones start with the width.
bool pillow_starts_with_height(std::span<const ResizedAxis> turns) {
  const auto lost = [&](std::size_t i) { return turns[i].filter.from - turns[i].filter.to; };
  return lost(0) > 0 && lost(0) > 2 * lost(1);
}

bool share_a_pass(const ResizedAxis& one, const ResizedAxis& other) {
  return one.filter.width() <= kLargestWindow / other.filter.width();
}

// Outer axes come first, since their sums take whole rows as they lie, unless another order leaves
// much less in between. Where bytes overshoot, the clipping after each axis shows, so they go in
// Pillow's order.
void order_turns(std::vector<ResizedAxis>& turns, bool clips) {
  const auto growth = [](const ResizedAxis& each) {
    return static_cast<double>(each.filter.to) / static_cast<double>(each.filter.from);
  };
  std::ranges::sort(turns, {}, &ResizedAxis::axis);
  if (clips && turns.size() == 2) {
    if (!pillow_starts_with_height(turns)) std::ranges::reverse(turns);
    return;
  }
  const auto is_wasteful = [&](const ResizedAxis& one, const ResizedAxis& next) {
    return growth(one) > 4 * growth(next);
  };
  if (std::ranges::adjacent_find(turns, is_wasteful) != turns.end())
    std::ranges::stable_sort(turns, {}, growth);
}

// One node, for one axis or two.
Tensor resized(const Tensor& x, std::span<const ResizedAxis> turns, DType type, bool clips) {
  std::vector<Operand> operands = {Internals::operand("resize", x)};
  Backend& backend = operands[0].source->backend;
  ResizePrimitive primitive(type, clips);
  Shape shape = x.shape();
  Axes axes;
  for (const auto& [axis, filter] : turns) {
    checked_mul("resize", checked_numel("resize", shape), filter.to);
    filter.append_tables(backend, primitive.weight_type(), operands);
    primitive.turns.push_back({filter.from, filter.to, filter.width()});
    axes.push_back(axis);
    shape[axis] = filter.to;
  }
  return pending_tensor(
      std::make_unique<Resize>(std::move(operands), axes, shape, std::move(primitive)), shape);
}

Tensor resized(const Tensor& x, std::vector<ResizedAxis> turns) {
  const DType type = x.dtype();
  const Resampling filter = turns[0].filter;
  const bool only_picks = filter.method == ResizeMethod::Nearest;
  if (kind(type) == Kind::Complex) return resized(x.bitcast(real_type(type)), turns).bitcast(type);
  if (only_picks && is_whole(type) && type != uint8 && type != uint16)
    return resized(x.bitcast(itemsize(type) == 1 ? uint8 : uint16), turns).bitcast(type);

  const bool clips = type == uint8 && filter.has_negative_weights();
  Index taps = 0;
  Index widest = 0;
  for (const ResizedAxis& each : turns) {
    taps += each.filter.width();
    widest = std::max(widest, each.filter.width());
  }
  order_turns(turns, clips);
  if (type == uint8 && turns.size() <= 2 && taps <= kMostFixedTaps)
    return resized(x, turns, uint8, clips);

  const bool is_long = widest > kMostSingleTaps && x.device().supports(float64);
  const DType working = result_type(type, is_long ? float64 : float32);
  check_supported("resize", x.device(), {working});
  Tensor result = x;
  for (std::span left(turns); !left.empty();) {
    const std::size_t count = left.size() > 1 && share_a_pass(left[0], left[1]) ? 2 : 1;
    result = resized(result, left.first(count), working, clips);
    left = left.subspan(count);
  }
  return as_type(is_whole(type) ? round(result) : result, type);
}

}  // namespace

ResizeMethod parse_resize_method(std::string_view text) {
  const auto* const found = std::ranges::find(kMethodNames, text);
  if (found != kMethodNames.end()) return static_cast<ResizeMethod>(found - kMethodNames.begin());
  fail("resize: there is no method {}; use one of {}", in_quotes_shortened(text),
       joined(kMethodNames, ", ", std::identity()));
}

Tensor resize(const Tensor& x, const Shape& size, const Axes& axes, ResizeMethod method,
              bool antialias) {
  const Fuse scope;
  Internals::handle("resize", x);
  check_computable("resize", x.dtype());
  if (x.dtype() == bool_ && method != ResizeMethod::Nearest) {
    fail<TypeError>(
        "resize: bools have no values in between; use the nearest method, or astype first");
  }
  if (axes.empty() ? std::ssize(size) > x.ndim() : size.size() != axes.size()) {
    fail("resize: cannot give the sizes {} to {}; give one size for each axis", to_string(size),
         axes.empty() ? "shape " + to_string(x.shape()) : "the axes " + to_string(axes));
  }
  checked_axis_set("resize", axes, x.ndim());
  Shape shape = x.shape();
  std::vector<ResizedAxis> turns;
  for (Index i = 0; i < std::ssize(size); ++i) {
    const int axis =
        checked_axis("resize", axes.empty() ? i - std::ssize(size) : axes[i], x.ndim());
    if (size[i] < 0 || (size[i] > 0 && shape[axis] == 0)) {
      fail("resize: axis {} of {} cannot get size {}; {}", axis, to_string(x.shape()), size[i],
           size[i] < 0 ? "use 0 or more" : "it has no elements to go by");
    }
    if (size[i] != shape[axis])
      turns.push_back({axis, {std::exchange(shape[axis], size[i]), size[i], method, antialias}});
  }
  if (checked_numel("resize", shape) == 0) return empty(shape, x.dtype(), Order::C, x.device());
  return turns.empty() ? x.astype(x.dtype()) : resized(x, std::move(turns));
}

}  // namespace plica
