#pragma once

#include <plica/dim.h>
#include <plica/layout.h>

#include <concepts>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plica::detail {
struct TransformState;
}  // namespace plica::detail

#pragma GCC visibility push(default)
namespace plica {

class Tensor;

/// A chain of up to 256 layout steps over sizes that need not be known: the symbolic counterpart of
/// `Layout`. It is an immutable, cheap handle. A move throws if the bounds prove it wrong; all else
/// is checked when the sizes are bound.
class Transform {
 public:
  /// The identity on `shape`.
  explicit Transform(const Dims& shape);
  template <std::same_as<Shape> Integers>
  explicit Transform(const Integers& shape) : Transform(to_dims(shape)) {}
  /// An einops pattern, such as "b (h p) w -> b h (p w)". An axis that is only on the right repeats
  /// the values, and needs its size here. A pattern with "..." takes any rank: it can be applied,
  /// bound and inverted, and for the rest `for_rank` fixes its rank.
  template <std::convertible_to<std::string_view> Text>
  explicit Transform(const Text& pattern, const Sizes& sizes = {})
      : Transform(from_pattern(pattern, sizes)) {}
  // A moved-from handle stays valid.
  Transform(const Transform&) = default;
  Transform& operator=(const Transform&) = default;
  ~Transform() = default;

  /// Applies the steps. `sizes` gives what the tensor's shape does not settle. The result is a
  /// view, or is pending if a step pads, as by `Tensor::pad` with zeros.
  Tensor operator()(const Tensor& tensor, const Sizes& sizes = {}) const;
  /// The layout that the steps make of row-major memory with this shape, or with these sizes.
  /// Throws, naming the variable, if a size is unused, unsettled, out of bounds or does not divide.
  Layout bind(const Shape& shape, const Sizes& sizes = {}) const;
  template <class = void>  // So that braces around integers mean a `Shape`.
  Layout bind(const Sizes& sizes) const {
    return bind_by_name(sizes);
  }
  /// Gives some of the variables their values.
  Transform substitute(const Sizes& sizes) const;
  /// The transform for inputs of this rank.
  Transform for_rank(Index rank) const;

  /// This transform and then `next`. The variables of `next` are worked out from this one's shape.
  /// One that the shape does not settle is the variable of that name here, or else a new one.
  Transform then(const Transform& next) const;
  /// The same steps under `count` new outer axes, whose sizes are named `_0`, `_1` and so on.
  Transform batched(Index count = 1) const;
  /// The transform that undoes this one. Throws `ValueError`, naming the step, if there is none.
  Transform inverse() const;
  /// The fewest steps that the rules find. The steps that go take with them their conditions, and
  /// their say in settling variables.
  Transform simplify() const;

  // The moves of `Layout`. In `reshape`, one size may be -1.
  Transform reshape(const Dims& shape) const;
  /// Reshapes only the `count` axes from `axis` on.
  Transform splice(Index axis, Index count, const Dims& dims) const;
  Transform permute(const Axes& axes) const;
  Transform flip(const Axes& axes) const;
  template <std::same_as<bool> Bool, std::size_t kCount>
  Transform flip(const Bool (&each)[kCount]) const {
    return flip(detail::axes_where(each, ndim()));
  }
  Transform expand(const Dims& shape) const;
  Transform shrink(const DimRanges& bounds) const;
  Transform step(const Dims& steps) const;
  Transform pad(const DimPaddings& pairs) const;
  Transform diagonal(const Dim& offset = 0, Index axis1 = 0, Index axis2 = 1) const;
  Transform window(Index axis, const Dim& size, const Dim& step = 1) const;
  Transform push(const SymbolicView& view) const;
  Transform push(const View& view) const { return push(to_symbolic(view)); }

  // The questions of `Layout`, about the result for a row-major input. Where the bounds cannot
  // decide, the answer is no or none.
  Dims input_shape() const;
  Dims shape() const;
  int ndim() const;
  Dim numel() const;
  Dim offset() const;
  std::optional<Dims> strides() const;
  std::vector<SymbolicView> views() const;
  std::optional<SymbolicView> compose() const;
  std::optional<Dim> position(const Dims& index) const;
  bool is_contiguous() const;
  /// Whether no variable is left.
  bool is_materializable() const;
  /// Whether the result is the input.
  bool is_identity() const;
  /// The names of the variables, sorted.
  std::vector<std::string> variables() const;

 private:
  friend struct detail::TransformState;
  explicit Transform(std::shared_ptr<const detail::TransformState> state);
  static Transform from_pattern(std::string_view pattern, const Sizes& sizes);
  Layout bind_by_name(const Sizes& sizes) const;

  std::shared_ptr<const detail::TransformState> state_;
};

/// Whether the two have the same input shape and simplify to the same steps.
bool operator==(const Transform& a, const Transform& b);

/// The steps, as "Transform((n, 768)).reshape((n, 12, 64)).permute((1, 0, 2))".
std::string to_string(const Transform& transform);
std::ostream& operator<<(std::ostream& stream, const Transform& transform);

/// The steps before and after simplifying, the rules that did it, and the views.
std::string explain(const Transform& transform);

}  // namespace plica
#pragma GCC visibility pop
