#pragma once

#include <plica/dim.h>
#include <plica/shape.h>

#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace plica {

/// Replaces the `count` axes from `axis` on with `dims`. It says which axes are untouched even when
/// their sizes are unknown.
struct Splice {
  Index axis = 0;
  Index count = 0;
  Dims dims;

  /// The shape after the splice. Throws if there are no such axes, or if the number of elements is
  /// sure to change.
  Dims apply(const Dims& shape) const;

  friend bool operator==(const Splice&, const Splice&) = default;
};

/// A reshape, as splices that apply to a shape one after another.
class Reshape {
 public:
  /// Throws as `Splice::apply` does.
  Reshape(Dims from, std::vector<Splice> splices);
  /// One splice of all the axes.
  static Reshape whole(const Dims& from, const Dims& to);
  /// One splice per axis, each asserting that two sizes are equal.
  static Reshape coercion(const Dims& from, const Dims& to);
  /// Replaces the first, or the last, `count` axes with `dims`.
  static Reshape outer(const Dims& from, Index count, const Dims& dims);
  static Reshape inner(const Dims& from, Index count, const Dims& dims);

  const Dims& from() const { return from_; }
  const Dims& to() const { return to_; }
  const std::vector<Splice>& splices() const { return splices_; }
  /// Whether every splice replaces one axis with one.
  bool is_coercion() const;

  /// The same reshape under new outer axes.
  Reshape lifted(const Dims& outer) const;
  /// The reshape from `to()` back to `from()`.
  Reshape inverse() const;
  /// The simplest equal reshape, whose splices are independent and in order. None if this is it.
  std::optional<Reshape> simplify() const;
  /// The index into `to()` of the element at `index` in `from()`.
  Dims carry(const Dims& index) const;

  friend bool operator==(const Reshape&, const Reshape&) = default;

 private:
  Dims from_;
  std::vector<Splice> splices_;
  Dims to_;
};

struct PermuteThenReshape {
  Axes axes;
  Reshape reshape;
};

struct ReshapeThenPermute {
  Reshape reshape;
  Axes axes;
};

/// A reshape and a permute in the other order, with the same effect. None if the permute breaks up
/// axes that the reshape ties together.
std::optional<PermuteThenReshape> interchange(const Reshape& reshape, const Axes& axes);
std::optional<ReshapeThenPermute> interchange(const Axes& axes, const Reshape& reshape);

/// The splice as "(2, 1, (7, 11))".
std::string to_string(const Splice& splice);
/// The reshape as "(6, 77) with (1, 1, (7, 11))".
std::string to_string(const Reshape& reshape);

// Row-major index arithmetic. Each function takes integers or `Dim`s, and throws `IndexError` for
// an index that is sure to lie outside its shape. GCC applies the pragma to no function template.

/// The number of elements in the whole of `shape`, in one index of its first axis, and so on
/// down to 1.
Indices slice_sizes(const Shape& shape);
template <class I = Dim>
[[gnu::visibility("default")]] PerAxis<I> slice_sizes(const PerAxis<I>& shape);

/// The row-major number of `index`.
Index flatten_index(const Indices& index, const Shape& shape);
template <class I = Dim>
[[gnu::visibility("default")]] I flatten_index(const PerAxis<I>& index, const PerAxis<I>& shape);

/// The index whose row-major number is `flat`.
Indices unflatten_index(Index flat, const Shape& shape);
template <class I = Dim>
[[gnu::visibility("default")]] PerAxis<I> unflatten_index(const std::type_identity_t<I>& flat,
                                                          const PerAxis<I>& shape);

/// The index into `to` of the element at `index` in `from`.
Indices reshape_index(const Indices& index, const Shape& from, const Shape& to);
template <class I = Dim>
[[gnu::visibility("default")]] PerAxis<I> reshape_index(const PerAxis<I>& index,
                                                        const PerAxis<I>& from,
                                                        const PerAxis<I>& to);

}  // namespace plica
#pragma GCC visibility pop
