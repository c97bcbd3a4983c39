/// Elements at the speed of a pointer: typed accessors, `std::mdspan`, and a function of your own.
#pragma once

#include <plica/builders.h>
#include <plica/tensor.h>

#include <array>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>

#pragma GCC visibility push(default)
namespace plica {

namespace detail {
// `Tensor::share`, once the type and the rank are checked. For reading, unaligned memory is copied.
SharedMemory typed_memory(const Tensor& tensor, DType dtype, int rank, bool for_writing);
[[noreturn]] void refuse_mdspan(const Tensor& tensor);

using MapBlock = void (*)(const void* function, const void* const* operands, void* results,
                          Range range);
Tensor map(std::span<const Tensor> operands, std::span<const DType> types, DType result,
           const void* function, MapBlock block);

template <class Result, class... Args>
struct Signature {
  template <class Function>
  static Tensor map(const Function& function, const std::array<Tensor, sizeof...(Args)>& operands) {
    constexpr std::array kTypes = {dtype_of<Args>...};
    return detail::map(operands, kTypes, dtype_of<Result>, &function,
                       [](const void* erased, const void* const* from, void* to, Range range) {
                         [&]<std::size_t... kEach>(std::index_sequence<kEach...>,
                                                   const Function& call,
                                                   Result* __restrict results) {
                           for (Index i = range.begin; i < range.end; ++i)
                             results[i] = call(static_cast<const Args*>(from[kEach])[i]...);
                         }(std::index_sequence_for<Args...>(),
                           *static_cast<const Function*>(erased), static_cast<Result*>(to));
                       });
  }
};
template <class Function>
struct SignatureOf : SignatureOf<decltype(&Function::operator())> {};
template <class Result, class... Args, bool kNoexcept>
struct SignatureOf<Result (*)(Args...) noexcept(kNoexcept)>
    : Signature<Result, std::remove_cvref_t<Args>...> {};
template <class Result, class Class, class... Args, bool kNoexcept>
struct SignatureOf<Result (Class::*)(Args...) const noexcept(kNoexcept)>
    : SignatureOf<Result (*)(Args...)> {};
}  // namespace detail

/// The elements of a tensor on the CPU, by `a(i, j)` without checks or in row-major order as a
/// range. It keeps the memory alive. Unless `T` is const, that counts as shared for as long as it
/// lives.
template <class T, int kRank>
class Accessor {
 public:
  /// Throws unless the tensor has that type and rank. For writing, it must be `is_writable()` and
  /// `can_share()`. For reading, it is otherwise copied.
  explicit Accessor(const Tensor& tensor) {
    SharedMemory memory = detail::typed_memory(tensor, dtype_of<T>, kRank, !std::is_const_v<T>);
    first_ = static_cast<T*>(memory.data);
    owner_ = std::move(memory.owner);
    for (int axis = 0; axis < kRank; ++axis) {
      shape_[axis] = tensor.dim(axis);
      strides_[axis] = memory.strides[axis];
    }
  }

  const std::array<Index, kRank>& shape() const { return shape_; }

  template <std::integral... Integers>
    requires(sizeof...(Integers) == kRank)
  T& operator()(Integers... index) const {
    Index offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset += static_cast<Index>(index) * strides_[axis++]), ...);
    return first_[offset];
  }

  class Iterator {
   public:
    using value_type = std::remove_const_t<T>;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Accessor* elements, Index number) : elements_(elements), number_(number) {}

    T& operator*() const { return elements_->first_[offset_]; }
    Iterator& operator++() {
      ++number_;
      for (int axis = kRank; axis-- > 0;) {
        offset_ += elements_->strides_[axis];
        if (++index_[axis] < elements_->shape_[axis]) break;
        offset_ -= std::exchange(index_[axis], 0) * elements_->strides_[axis];
      }
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator& other) const { return number_ == other.number_; }

   private:
    const Accessor* elements_ = nullptr;
    Index number_ = 0;
    Index offset_ = 0;
    std::array<Index, kRank> index_{};
  };
  Iterator begin() const { return {this, 0}; }
  Iterator end() const {
    Index count = 1;
    for (const Index size : shape_) count *= size;
    return {this, count};
  }

 private:
  T* first_;
  std::array<Index, kRank> shape_;
  std::array<Index, kRank> strides_;
  std::shared_ptr<void> owner_;
};

/// `function` of the operands' elements, computed now on all threads. The operands broadcast, and
/// are converted to the types of its parameters. It must be safe to call from several threads.
template <class Function, std::same_as<Tensor>... Tensors>
Tensor map(Function function, const Tensor& first, const Tensors&... others) {
  return detail::SignatureOf<Function>::map(function, {first, others...});
}

/// The tensor's memory as `Mdspan`: a `std::mdspan`, or one of its reference implementation. It
/// does not keep the memory alive. Throws as `data` or `mutable_data` does, and if the extents or
/// the layout do not fit.
template <class Mdspan>
Mdspan to_mdspan(const Tensor& tensor) {
  using T = typename Mdspan::value_type;
  using Size = typename Mdspan::index_type;
  using Mapping = typename Mdspan::mapping_type;
  constexpr std::size_t kRank = Mdspan::rank();
  if (tensor.ndim() != kRank || !std::in_range<Size>(tensor.size())) detail::refuse_mdspan(tensor);
  typename Mdspan::data_handle_type first = nullptr;
  if constexpr (std::is_const_v<typename Mdspan::element_type>) {
    first = tensor.data<T>();
  } else {
    first = tensor.mutable_data<T>();
  }
  const Strides given = tensor.layout().top().strides();
  const auto size = [&](std::size_t axis) { return tensor.dim(static_cast<Index>(axis)); };
  const auto matters = [&](std::size_t axis) { return size(axis) > 1 && tensor.size() > 0; };
  for (std::size_t axis = 0; axis < kRank; ++axis) {
    const std::size_t fixed = Mdspan::static_extent(axis);
    if ((fixed != std::dynamic_extent && std::cmp_not_equal(fixed, size(axis))) ||
        (matters(axis) && (given[axis] <= 0 || !std::in_range<Size>(given[axis] * size(axis)))))
      detail::refuse_mdspan(tensor);
  }
  return [&]<std::size_t... kAxis>(std::index_sequence<kAxis...>) {
    const typename Mdspan::extents_type extents{static_cast<Size>(size(kAxis))...};
    if constexpr (std::is_constructible_v<Mapping, decltype(extents)>) {
      const Mapping mapping(extents);
      if (((matters(kAxis) && std::cmp_not_equal(mapping.stride(kAxis), given[kAxis])) || ...))
        detail::refuse_mdspan(tensor);
      return Mdspan(first, mapping);
    } else {
      using Array = std::remove_cvref_t<decltype(Mapping().strides())>;
      return Mdspan(
          first, Mapping(extents, Array{static_cast<Size>(matters(kAxis) ? given[kAxis] : 1)...}));
    }
  }(std::make_index_sequence<kRank>());
}

/// A tensor over the memory of a strided mdspan, as from `from_memory`.
template <class Mdspan>
  requires(Mdspan::is_always_strided())
Tensor from_mdspan(const Mdspan& span) {
  Shape shape;
  Strides strides;
  if constexpr (Mdspan::rank() > 0) {
    for (std::size_t axis = 0; axis < Mdspan::rank(); ++axis) {
      shape.push_back(static_cast<Index>(span.extent(axis)));
      strides.push_back(static_cast<Index>(span.stride(axis)));
    }
  }
  return from_memory(span.data_handle(), dtype_of<typename Mdspan::value_type>, shape, strides);
}

}  // namespace plica
#pragma GCC visibility pop
