// Transforms and patterns, applied to tensors.
#include <plica/patterns.h>
#include <plica/reductions.h>
#include <plica/transform.h>

#include <algorithm>
#include <optional>

#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "graph/source.h"
#include "symbolic/binding.h"
#include "symbolic/pattern.h"

namespace plica {
namespace {

using namespace symbolic;

bool may_repeat(const BasicStep<Index>& step, const Layout& before) {
  if (step.move == Move::kWindow) return step.sizes[1] < step.sizes[0];
  return step.move == Move::kPush ||
         (step.move == Move::kExpand && product(step.shape) > before.numel());
}

// None of `steps` pads. The first and last layouts are made where they are used, because copying
// one costs as much as a move.
Tensor moved(const char* operation, const Tensor& tensor, std::span<const BasicStep<Index>> steps) {
  const auto finish = [&](const Layout& layout, bool repeats) {
    const auto last = [&] { return steps.empty() ? layout : steps.back().apply(layout); };
    repeats |= !steps.empty() && may_repeat(steps.back(), layout);
    return Internals::viewed(operation, tensor, last, repeats);
  };
  if (steps.size() < 2) return finish(tensor.layout(), false);
  bool repeats = may_repeat(steps[0], tensor.layout());
  Layout layout = steps[0].apply(tensor.layout());
  for (const BasicStep<Index>& step : steps.subspan(1, steps.size() - 2)) {
    repeats |= may_repeat(step, layout);
    layout = step.apply(layout);
  }
  return finish(layout, repeats);
}

Tensor applied(const char* operation, const Tensor& tensor,
               std::span<const BasicStep<Index>> steps) {
  const Fuse scope;
  std::optional<Tensor> padded;
  while (true) {
    const Tensor& input = padded ? *padded : tensor;
    const auto pad = std::ranges::find(steps, Move::kPad, &BasicStep<Index>::move);
    if (pad == steps.end()) return moved(operation, input, steps);
    padded = moved(operation, input, {steps.begin(), pad}).pad(pad->pairs<Padding>());
    steps = {pad + 1, steps.end()};
  }
}

Tensor by_pattern(const char* operation, NewAxes new_axes, const Tensor& tensor,
                  std::string_view pattern, const Sizes& sizes) {
  return applied(operation, tensor,
                 bound(operation, pattern, new_axes, tensor.shape(), sizes)->steps);
}

Sizes named_sizes(const Side& side, const Shape& shape) {
  const Index skipped = ellipsis_rank(side, std::ssize(shape));
  Sizes sizes;
  Index axis = 0;
  for (const Group& group : side) {
    if (group.is_open()) {
      axis += skipped;
      continue;
    }
    const Item item = group.items.empty() ? Item{Item::Kind::kNumber, "1", 1} : group.items[0];
    if (group.items.size() > 1 || item.kind == Item::Kind::kEllipsis) {
      fail("a shape cannot settle the sizes in a group; use one name for axis {}", axis);
    }
    if (item.kind == Item::Kind::kNumber && item.number != shape[axis]) {
      fail("axis {} has size {}, but should have {}", axis, shape[axis], item.number);
    }
    if (item.kind == Item::Kind::kName && item.text != "_")
      sizes.push_back({item.text, shape[axis]});
    ++axis;
  }
  return sizes;
}

}  // namespace

Tensor Transform::operator()(const Tensor& tensor, const Sizes& sizes) const {
  return applied("Transform", tensor, bound(*this, tensor.shape(), sizes)->steps);
}

Tensor rearrange(const Tensor& tensor, std::string_view pattern, const Sizes& sizes) {
  return by_pattern("rearrange", NewAxes::kRefused, tensor, pattern, sizes);
}

Tensor rearrange(const std::vector<Tensor>& tensors, std::string_view pattern, const Sizes& sizes) {
  return rearrange(stack(tensors), pattern, sizes);
}

Tensor repeat(const Tensor& tensor, std::string_view pattern, const Sizes& sizes) {
  return by_pattern("repeat", NewAxes::kAllowed, tensor, pattern, sizes);
}

Tensor repeat(const std::vector<Tensor>& tensors, std::string_view pattern, const Sizes& sizes) {
  return repeat(stack(tensors), pattern, sizes);
}

Tensor detail::rows_to_reduce(const Tensor& tensor, std::string_view pattern, const Sizes& sizes) {
  return by_pattern("reduce", NewAxes::kReduced, tensor, pattern, sizes);
}

Tensor reduce(const Tensor& tensor, std::string_view pattern, std::string_view reduction,
              const Sizes& sizes) {
  const Tensor rows = detail::rows_to_reduce(tensor, pattern, sizes);
  if (reduction == "sum") return sum(rows, -1);
  if (reduction == "prod") return prod(rows, -1);
  if (reduction == "mean") return mean(rows, -1);
  if (reduction == "min") return min(rows, -1);
  if (reduction == "max") return max(rows, -1);
  if (reduction == "all") return all(rows, -1);
  if (reduction == "any") return any(rows, -1);
  fail("reduce: there is no reduction {}; use sum, prod, mean, min, max, all or any",
       in_quotes(reduction));
}

Sizes parse_shape(const Shape& shape, std::string_view pattern) {
  check_length("parse_shape", pattern);
  return in_context(
      [&] { return fmt::format("parse_shape {} on {}", in_quotes(pattern), to_string(shape)); },
      [&] { return named_sizes(parse_side(pattern), shape); });
}

}  // namespace plica
