// A transform's moves and questions.
#include <plica/transform.h>

#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "symbolic/from_pattern.h"
#include "symbolic/pattern.h"
#include "symbolic/state.h"

namespace plica {
namespace {

using namespace symbolic;

Transform moved(const Transform& transform, Move move, Axes axes, Dims sizes) {
  const char* const operation = kMoveNames[static_cast<int>(move)].data();
  Chain chain = State::closed(operation, transform).chain;
  chain.pattern.clear();
  // A name that the chain has already keeps its meaning, even if it comes with other bounds.
  const Values meanings = chain.meanings();
  Dims variables;
  for (const Dim& size : sizes) collect_variables(size, variables);
  in_context([&] { return move == Move::kSplice ? "reshape" : operation; },
             [&] {
               for (const Dim& variable : variables)
                 chain.require(variable, replaced(variable, meanings));
               sizes = replaced(std::move(sizes), meanings);
             });
  chain.add(move, std::move(axes), std::move(sizes));
  return State::make(std::move(chain));
}

template <class Pair>
Dims flattened(const std::vector<Pair>& pairs) {
  Dims sizes;
  for (const auto& [first, second] : pairs) sizes.insert(sizes.end(), {first, second});
  return sizes;
}

}  // namespace

Transform::Transform(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Transform::Transform(const Dims& shape) : Transform(State::make({shape})) {
  checked_numel("Transform", shape);
}

Transform Transform::from_pattern(std::string_view pattern, const Sizes& sizes) {
  check_length("Transform", pattern);
  return in_context([&] { return "Transform " + in_quotes(pattern); },
                    [&] { return State::make(chain_of(pattern, sizes)); });
}

Transform Transform::reshape(const Dims& shape) const {
  const Dims& before = State::closed("reshape", *this).chain.shape();
  return splice(0, std::ssize(before), with_inferred_size<Dim>(before, product(before), shape));
}

Transform Transform::splice(Index axis, Index count, const Dims& dims) const {
  return moved(*this, Move::kSplice, {axis, count}, dims);
}

Transform Transform::permute(const Axes& axes) const {
  return moved(*this, Move::kPermute, axes, {});
}

Transform Transform::flip(const Axes& axes) const { return moved(*this, Move::kFlip, axes, {}); }

Transform Transform::expand(const Dims& shape) const {
  // The view checks the arguments as the caller gave them.
  const SymbolicView before(State::closed("expand", *this).chain.shape());
  const int added = before.expand(shape).ndim() - before.ndim();
  return moved(added > 0 ? splice(0, 0, Dims(added, 1)) : *this, Move::kExpand, {}, shape);
}

Transform Transform::shrink(const DimRanges& bounds) const {
  return moved(*this, Move::kShrink, {}, flattened(bounds));
}

Transform Transform::step(const Dims& steps) const { return moved(*this, Move::kStep, {}, steps); }

Transform Transform::pad(const DimPaddings& pairs) const {
  return moved(*this, Move::kPad, {}, flattened(pairs));
}

Transform Transform::diagonal(const Dim& offset, Index axis1, Index axis2) const {
  return moved(*this, Move::kDiagonal, {axis1, axis2}, {offset});
}

Transform Transform::window(Index axis, const Dim& size, const Dim& step) const {
  return moved(*this, Move::kWindow, {axis}, {size, step});
}

// A mask becomes a step of its own, because a tensor's padding is not part of its layout.
Transform Transform::push(const SymbolicView& view) const {
  if (view.ndim() == 0 && view.is_all_padding()) return push(view.expand({1})).reshape({});
  const SymbolicView inside = view.mask() ? view.shrink(view.mask().value_or(DimRanges())) : view;
  Dims sizes;
  for (const auto& axis : inside.axes()) sizes.insert(sizes.end(), {axis.size, axis.stride});
  sizes.push_back(inside.offset());
  DimPaddings borders;
  for (const auto& axis : view.axes()) {
    borders.push_back({axis.valid.begin, axis.size - axis.valid.end});
  }
  const Transform pushed = moved(*this, Move::kPush, {}, sizes);
  return view.mask() ? pushed.pad(borders) : pushed;
}

Dims Transform::input_shape() const { return State::closed("input_shape", *this).chain.input; }
Dims Transform::shape() const { return State::closed("shape", *this).chain.shape(); }
int Transform::ndim() const { return static_cast<int>(shape().size()); }
Dim Transform::numel() const { return product(shape()); }
Dim Transform::offset() const { return State::closed("offset", *this).layout().offset(); }

std::optional<Dims> Transform::strides() const {
  return State::closed("strides", *this).layout().strides();
}

std::vector<SymbolicView> Transform::views() const {
  return State::closed("views", *this).layout().views();
}

std::optional<SymbolicView> Transform::compose() const {
  return State::closed("compose", *this).layout().compose();
}

std::optional<Dim> Transform::position(const Dims& index) const {
  return State::closed("position", *this).layout().position(index);
}

bool Transform::is_contiguous() const {
  return State::closed("is_contiguous", *this).layout().is_contiguous();
}

bool Transform::is_materializable() const { return !state_->chain.is_open && variables().empty(); }

bool Transform::is_identity() const {
  const State& state = State::closed("is_identity", *this);
  if (state.simple().steps.empty()) return true;
  const std::optional<SymbolicView> view = compose();
  return shape() == state.chain.input && view && view->is_contiguous() && view->offset() == 0;
}

std::vector<std::string> Transform::variables() const {
  const Names names = names_in(State::closed("variables", *this).chain.variables());
  return {names.begin(), names.end()};
}

bool operator==(const Transform& a, const Transform& b) {
  const Chain& x = State::of(a).chain;
  const Chain& y = State::of(b).chain;
  if (x.is_open || y.is_open) {
    return x.is_open == y.is_open && x.pattern == y.pattern &&
           values_of(x.fixed) == values_of(y.fixed);
  }
  return x.input == y.input && State::of(a).simple().steps == State::of(b).simple().steps;
}

}  // namespace plica
