#pragma once

#include <plica/device.h>
#include <plica/dtype.h>
#include <plica/fuse.h>
#include <plica/layout.h>
#include <plica/scalar.h>
#include <plica/shape.h>
#include <plica/subscript.h>

#include <array>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace plica::detail {
struct Handle;
struct Parts;
struct Internals;
}  // namespace plica::detail

#pragma GCC visibility push(default)
namespace plica {

/// What `Tensor::pad` puts around 1 2 3, two cells a side.
enum class PadMode : std::uint8_t {
  Constant,   ///< 0 0 | 1 2 3 | 0 0
  Reflect,    ///< 3 2 | 1 2 3 | 2 1
  Symmetric,  ///< 2 1 | 1 2 3 | 3 2
  Wrap,       ///< 2 3 | 1 2 3 | 1 2
  Edge,       ///< 1 1 | 1 2 3 | 3 3
};

/// The mode with NumPy's name `text`, such as "reflect". Throws `ValueError` if there is none.
PadMode parse_pad_mode(std::string_view text);

/// Some axes, or all of them.
class AxesOrAll {
 public:
  AxesOrAll(std::nullopt_t /*all*/ = std::nullopt) {}
  AxesOrAll(Axes axes) : axes_(std::move(axes)) {}
  AxesOrAll(std::initializer_list<Index> axes) : axes_(Axes(axes)) {}
  template <detail::Number Integer>
  AxesOrAll(Integer axis) : axes_(Axes{static_cast<Index>(axis)}) {}

  /// The axes, for a tensor of this rank.
  Axes of_rank(int ndim) const;

 private:
  std::optional<Axes> axes_;
};

/// Strided memory that another library can use for as long as it holds `owner`.
struct SharedMemory {
  void* data = nullptr;  ///< The element at index 0; perhaps not aligned for its type.
  Strides strides;       ///< In elements.
  bool writable = false;
  std::shared_ptr<void> owner;
};

template <class T, int kRank>
class Accessor;

/// A cheap handle to a layout over a shared source, which is memory or pending work. Like a
/// pointer, a const handle can still write the elements.
class Tensor {
 public:
  /// A float64 tensor of shape (0).
  Tensor();
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  /// `=` rebinds the handle, and so does not compile on a temporary. `assign` writes.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  ~Tensor() = default;

  Shape shape() const { return layout_.shape(); }
  /// For structured bindings: `auto [rows, columns] = t.shape<2>()`. Throws for another rank.
  template <int kRank>
  std::array<Index, kRank> shape() const {
    std::array<Index, kRank> sizes;
    write_shape(sizes);
    return sizes;
  }
  /// The size of one axis. Throws `AxisError` if there is no such axis.
  Index dim(Index axis) const { return layout_.top().dim(axis); }
  int ndim() const { return layout_.ndim(); }
  /// The number of elements.
  Index size() const { return layout_.numel(); }
  DType dtype() const { return dtype_; }
  Device device() const;
  const Layout& layout() const { return layout_; }
  /// The strides in elements, or none unless one view of memory describes the tensor.
  std::optional<Strides> strides() const;
  /// Whether the source is work, or an opened file, and not memory.
  bool is_pending() const;
  /// Whether `assign` is allowed: the memory is writable, and no two indices share a position.
  bool is_writable() const;

  bool is_vector() const { return ndim() == 1; }
  bool is_matrix() const { return ndim() == 2; }
  bool is_square_matrix() const { return is_matrix() && dim(0) == dim(1); }
  /// Whether there are strides, and their absolute values never rise (or fall) over non-unit axes.
  bool is_row_major() const;
  bool is_col_major() const;
  /// Whether there are strides, and they leave no gaps in that order, or in either.
  bool is_row_major_contiguous() const;
  bool is_col_major_contiguous() const;
  bool is_contiguous() const { return is_row_major_contiguous() || is_col_major_contiguous(); }

  // Views. They copy nothing, and share the source: a write through one shows in the others.

  /// The same elements in row-major order under another shape. One size may be -1.
  Tensor reshape(const Shape& shape) const;
  /// Axis `i` of the result is axis `axes[i]`.
  Tensor permute(const Axes& axes) const;
  /// The axes in reverse order.
  Tensor transpose() const;
  /// Moves each axis of `from` to its place in `to`. The others keep their order.
  Tensor moveaxis(const Axes& from, const Axes& to) const;
  /// Reverses the given axes.
  Tensor flip(const Axes& axes) const;
  template <std::same_as<bool> Bool, std::size_t kCount>
  Tensor flip(const Bool (&each)[kCount]) const {
    return flip(detail::axes_where(each, ndim()));
  }
  /// Broadcasts to `shape`: repeats unit axes and adds leading ones.
  Tensor expand(const Shape& shape) const;
  /// Keeps one range of each axis. Unlike a slice, a range beyond its axis throws `IndexError`.
  Tensor shrink(const Ranges& bounds) const;
  /// Slides a window of `size` along `axis`. The window's own axis goes last.
  Tensor window(Index axis, Index size, Index step = 1) const;
  /// Drops the given unit axes, or all of them.
  Tensor squeeze(const Axes& axes) const;
  Tensor squeeze() const;
  /// Adds unit axes at the given places of the result.
  Tensor expand_dims(const Axes& axes) const;
  /// Replaces two axes with their diagonal, as the last axis. A positive `offset` is above it.
  Tensor diagonal(Index offset = 0, Index axis1 = 0, Index axis2 = 1) const;
  /// The same bytes as another type. A wider type takes up the last axis, and a narrower adds one.
  Tensor bitcast(DType dtype) const;
  /// NumPy's indexing: `t[{0, Slice{.step = -1}, ellipsis, newaxis}]`. Masks and tensors of
  /// integers among the subscripts, as in `t[t > 0]` and `t[{rows, columns}]`, are read now and
  /// give no view, but a pending result. That is read-only; `scatter` writes through them.
  Tensor index(std::span<const Subscript> subscripts) const;
  Tensor operator[](std::initializer_list<Subscript> subscripts) const { return index(subscripts); }
  Tensor operator[](const Subscript& subscript) const { return index({&subscript, 1}); }

  /// For a range-based `for` over the views along the first axis.
  class Rows;
  Rows begin() const;
  Rows end() const;

  // Pending results. They copy nothing either, but are values of their own: later writes to this
  // tensor do not show in them, nor the reverse.

  /// Adds cells at both ends of each axis. `value` is for the constant mode.
  Tensor pad(const Paddings& pairs, PadMode mode = PadMode::Constant, Scalar value = 0) const;
  /// Rotates each of `axes` by its shift, or by the only one. Without axes, rotates all elements.
  Tensor roll(const Indices& shifts, const Axes& axes = {}) const;
  /// Repeats the tensor along each axis, as `numpy.tile` does.
  Tensor tile(const Shape& repeats) const;
  /// Converts the elements. Integers wrap, floats saturate to integers, and NaN becomes 0.
  Tensor astype(DType dtype) const;

  /// As the functions of <plica/reductions.h>.
  Tensor sum(const AxesOrAll& axes = {}, bool keepdims = false,
             std::optional<DType> dtype = std::nullopt) const;
  Tensor prod(const AxesOrAll& axes = {}, bool keepdims = false,
              std::optional<DType> dtype = std::nullopt) const;
  Tensor min(const AxesOrAll& axes = {}, bool keepdims = false) const;
  Tensor max(const AxesOrAll& axes = {}, bool keepdims = false) const;
  Tensor argmin(const AxesOrAll& axes = {}, bool keepdims = false) const;
  Tensor argmax(const AxesOrAll& axes = {}, bool keepdims = false) const;
  Tensor mean(const AxesOrAll& axes = {}, bool keepdims = false) const;
  Tensor all(const AxesOrAll& axes = {}, bool keepdims = false) const;
  Tensor any(const AxesOrAll& axes = {}, bool keepdims = false) const;
  Tensor count_nonzero(const AxesOrAll& axes = {}, bool keepdims = false) const;
  Tensor var(const AxesOrAll& axes = {}, bool keepdims = false, double correction = 0) const;
  Tensor std(const AxesOrAll& axes = {}, bool keepdims = false, double correction = 0) const;

  // Evaluation.

  /// The values in new memory.
  Tensor copy(Order order = Order::C) const;
  /// The values in row-major memory, which is shared if it already is that.
  Tensor contiguous() const;
  /// Writes `values`, broadcast and converted. They are read first, however they overlap this
  /// tensor. Throws, and changes nothing, unless `is_writable()`.
  void assign(const Tensor& values) const;
  void assign(Scalar value) const;

  // Elements.

  /// One element. Negative indices count from the end.
  Scalar at(const Indices& index) const;
  template <Element T>
  T at(const Indices& index) const {
    return at(index).as<T>();
  }
  /// The only element. Throws `ValueError` unless there is exactly one.
  Scalar item() const;
  template <Element T>
  T item() const {
    return item().as<T>();
  }
  /// Writes one element.
  void set(const Indices& index, Scalar value) const;
  /// The elements in row-major order, converted as by `astype`.
  template <Element T>
  std::vector<T> to_vector() const {
    const Fuse scope;
    const Tensor values = cpu().astype(dtype_of<T>).copy();
    return std::vector<T>(values.data<T>(), values.data<T>() + size());
  }

  /// Elements by `a(i, j)`, as fast as by a pointer. It needs <plica/accessor.h>.
  template <class T, int kRank>
  Accessor<T, kRank> accessor() const {
    return Accessor<T, kRank>(*this);
  }
  /// The element at index 0, from which `strides()` reach the others. A pending source becomes
  /// memory first. Throws unless `can_share()`, `T` is the right type and the memory is aligned.
  template <Element T>
  const T* data() const {
    return static_cast<const T*>(pointer(dtype_of<T>, alignof(T), false));
  }
  /// The same for writing. plica cannot tell when the pointer's use ends, so from now on work on
  /// this memory fuses only inside `fuse`. `share` has no such lasting cost.
  template <Element T>
  T* mutable_data() const {
    return static_cast<T*>(pointer(dtype_of<T>, alignof(T), true));
  }
  /// Whether `share` gives the tensor's own memory: it is on the CPU, strides describe it once its
  /// source is memory, and it is not a part of a file, or of pending work that is both over 64 MiB
  /// and much larger than the memory that it reads.
  bool can_share() const;
  /// The tensor as strided memory of the CPU, writable if it can be and `for_writing` is set.
  /// Unless `can_share()`, it is a read-only copy. Memory for writing counts as shared for as long
  /// as its `owner` is held.
  SharedMemory share(bool for_writing = false) const;

  // Devices.

  /// The values on `device`, in row-major memory; this very tensor if it is there. It waits for the
  /// bytes to arrive.
  Tensor to(Device device) const;
  Tensor cpu() const { return to(Device()); }
  /// Invalidates every handle to the source. Its memory is freed once pending work and exports let
  /// go of it.
  void release() const;

 private:
  friend struct detail::Internals;
  Tensor(std::shared_ptr<detail::Handle> handle, Layout&& layout, DType dtype,
         std::shared_ptr<const detail::Parts> parts, bool one_to_one);
  // A view of `source`. Its layout is made where it stays, and may repeat positions if `repeats`.
  template <class MakeLayout>
  Tensor(const Tensor& source, const MakeLayout& make_layout, bool repeats)
      : handle_(source.handle_),
        layout_(make_layout()),
        dtype_(source.dtype_),
        one_to_one_(source.one_to_one_ && !repeats),
        parts_(source.parts_) {}
  void write_shape(std::span<Index> sizes) const;
  void* pointer(DType dtype, std::size_t alignment, bool for_writing) const;

  std::shared_ptr<detail::Handle> handle_;
  Layout layout_;
  DType dtype_;
  // Known to give each index its own position, which a merged view may no longer show.
  bool one_to_one_;
  std::shared_ptr<const detail::Parts> parts_;
};

class Tensor::Rows {
 public:
  using value_type = Tensor;
  using difference_type = Index;

  Rows() = default;
  Rows(const Tensor* tensor, Index row) : tensor_(tensor), row_(row) {}

  Tensor operator*() const { return (*tensor_)[row_]; }
  Rows& operator++() { return *this = {tensor_, row_ + 1}; }
  Rows operator++(int) { return {tensor_, row_++}; }
  bool operator==(const Rows&) const = default;

 private:
  const Tensor* tensor_ = nullptr;
  Index row_ = 0;
};
inline Tensor::Rows Tensor::begin() const { return {this, 0}; }
inline Tensor::Rows Tensor::end() const { return {this, dim(0)}; }

/// Joins tensors along an axis that they have, or along a new one, in their `result_type`. The
/// result is pending, like that of `Tensor::pad`.
Tensor concat(const std::vector<Tensor>& tensors, Index axis = 0);
Tensor stack(const std::vector<Tensor>& tensors, Index axis = 0);

/// Makes the sources of pending tensors memory, in one plan for each device, so that work which
/// they share is done once. It changes no value.
void evaluate(const std::vector<Tensor>& tensors);
template <std::same_as<Tensor>... Tensors>
void evaluate(const Tensor& first, const Tensors&... others) {
  evaluate(std::vector<Tensor>{first, others...});
}

/// How `tensor.copy(order)` would run: the views, the boxes, the kernels and the bytes moved.
/// `with_source` adds the code that is generated for a device.
std::string explain(const Tensor& tensor, Order order = Order::C, bool with_source = false);
/// How `evaluate(tensors)` would run: what is kept and why, and the passes.
std::string explain(const std::vector<Tensor>& tensors, bool with_source = false);

/// The elements in the style of NumPy. Large tensors show only their corners.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

namespace detail {
// The tensor as Python shows it: "Tensor([0, 1], dtype=int64)".
std::string repr(const Tensor& tensor);
// Does the work of `Tensor::contiguous`, and returns true, if that gives the tensor itself.
bool becomes_contiguous(const Tensor& tensor);
// As `Tensor::index` with a tensor among the subscripts, but the result is writable, as in NumPy.
Tensor index_by_tensors(const Tensor& tensor, std::span<const Subscript> subscripts);
}  // namespace detail

}  // namespace plica
#pragma GCC visibility pop
