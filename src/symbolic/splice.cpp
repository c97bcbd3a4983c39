#include "symbolic/splice.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "symbolic/arithmetic.h"
#include "symbolic/simplify.h"

namespace plica {
namespace symbolic {

Steps steps_of(const Reshape& reshape) {
  Steps steps;
  for (const auto& [axis, count, dims] : reshape.splices()) {
    steps.push_back(
        make_step(shape_after(reshape.from(), steps), Move::kSplice, {axis, count}, dims));
  }
  return steps;
}

Reshape reshape_of(const Dims& before, std::span<const Step> steps) {
  std::vector<Splice> splices;
  for (const Step& step : steps) splices.push_back({step.axes[0], step.axes[1], step.sizes});
  return {before, std::move(splices)};
}

}  // namespace symbolic

using namespace symbolic;

Dims Splice::apply(const Dims& shape) const {
  if (axis < 0 || count < 0 || axis > std::ssize(shape) || count > std::ssize(shape) - axis) {
    fail<AxisError>("splice: shape {} has no run of length {} from axis {}; count axes from 0",
                    to_string(shape), count, axis);
  }
  const Dim taken = product(std::span(shape).subspan(axis, count));
  const Dim given = checked_numel("reshape", dims);
  Dims result = shape;
  result.insert(result.erase(result.begin() + axis, result.begin() + axis + count), dims.begin(),
                dims.end());
  check_rank("reshape", result.size());
  // An untouched axis of size 0 keeps the whole empty, whatever the other sizes become.
  const bool empty = std::ranges::count(result, 0) > std::ranges::count(dims, 0);
  if (!empty && differ(taken, given)) {
    fail("reshape: cannot fit {}, which has {} elements, into {}, which has {}", to_string(shape),
         product(shape), to_string(result), product(result));
  }
  return result;
}

std::string to_string(const Splice& splice) {
  return fmt::format("({}, {}, {})", splice.axis, splice.count, to_string(splice.dims));
}

std::string to_string(const Reshape& reshape) {
  const std::string splices =
      joined(reshape.splices(), ", ", [](const Splice& splice) { return to_string(splice); });
  return to_string(reshape.from()) + " with " + (splices.empty() ? "no splice" : splices);
}

Reshape::Reshape(Dims from, std::vector<Splice> splices)
    : from_(std::move(from)), splices_(std::move(splices)), to_(from_) {
  checked_numel("reshape", from_);
  for (const Splice& splice : splices_) to_ = splice.apply(to_);
}

Reshape Reshape::whole(const Dims& from, const Dims& to) {
  return outer(from, std::ssize(from), to);
}

Reshape Reshape::coercion(const Dims& from, const Dims& to) {
  const auto may_be_equal = [](const Dim& a, const Dim& b) { return !differ(a, b); };
  if (!std::ranges::equal(from, to, may_be_equal)) {
    fail("coercion: shape {} cannot be {}; use a whole reshape", to_string(from), to_string(to));
  }
  std::vector<Splice> splices;
  splices.reserve(to.size());
  for (Index axis = 0; axis < std::ssize(to); ++axis) splices.push_back({axis, 1, {to[axis]}});
  return {from, std::move(splices)};
}

Reshape Reshape::outer(const Dims& from, Index count, const Dims& dims) {
  return {from, {{0, count, dims}}};
}

Reshape Reshape::inner(const Dims& from, Index count, const Dims& dims) {
  return {from, {{std::ssize(from) - std::clamp<Index>(count, 0, std::ssize(from)), count, dims}}};
}

bool Reshape::is_coercion() const {
  return std::ranges::all_of(
      splices_, [](const Splice& splice) { return splice.count == 1 && splice.dims.size() == 1; });
}

Reshape Reshape::lifted(const Dims& outer) const {
  std::vector<Splice> splices = splices_;
  for (Splice& splice : splices) splice.axis += std::ssize(outer);
  return {concatenated(outer, from_), std::move(splices)};
}

Reshape Reshape::inverse() const {
  const Steps steps = steps_of(*this);
  Steps back;
  for (std::size_t i = steps.size(); i-- > 0;) {
    back.push_back(symbolic::inverse(shape_before(from_, steps, i), steps[i]).value_or(steps[i]));
  }
  return reshape_of(to_, back);
}

std::optional<Reshape> Reshape::simplify() const {
  const Simplified simple = simplified(from_, steps_of(*this));
  if (simple.rules.empty()) return std::nullopt;
  return reshape_of(from_, simple.steps);
}

Dims Reshape::carry(const Dims& index) const {
  check_index<Dim>(index, from_);
  Dims shape = from_;
  Dims carried = index;
  for (const Splice& splice : splices_) {
    const auto part = [&](const Dims& all) {
      return Dims(all.begin() + splice.axis, all.begin() + splice.axis + splice.count);
    };
    const Dims inside = unflatten<Dim>(flatten_index(part(carried), part(shape)), splice.dims);
    const auto first = carried.begin() + splice.axis;
    carried.insert(carried.erase(first, first + splice.count), inside.begin(), inside.end());
    shape = splice.apply(shape);
  }
  return carried;
}

}  // namespace plica
