// Row-major index arithmetic, for integers and for `Dim`s.
#include <plica/splice.h>

#include "base/fail.h"
#include "base/shapes.h"
#include "symbolic/arithmetic.h"

namespace plica {

template <class I>
PerAxis<I> slice_sizes(const PerAxis<I>& shape) {
  checked_numel("slice_sizes", shape);
  PerAxis<I> sizes = shape;
  sizes.push_back(1);
  for (std::size_t i = sizes.size(); i-- > 1;) sizes[i - 1] *= sizes[i];
  return sizes;
}

template <class I>
I flatten_index(const PerAxis<I>& index, const PerAxis<I>& shape) {
  return BasicView<I>(shape).linear_index(index);
}

template <class I>
PerAxis<I> unflatten_index(const std::type_identity_t<I>& flat, const PerAxis<I>& shape) {
  const I count = checked_numel("unflatten_index", shape);
  if (flat < 0 || flat >= count || count == 0) {
    fail<IndexError>("unflatten_index: {} lies outside shape {}, which has {} elements", flat,
                     to_string(shape), count);
  }
  return unflatten<I>(flat, shape);
}

template <class I>
PerAxis<I> reshape_index(const PerAxis<I>& index, const PerAxis<I>& from, const PerAxis<I>& to) {
  const BasicView<I> view(from);
  view.reshape(to);  // Checks the number of elements.
  return unflatten_index<I>(view.linear_index(index), to);
}

template Dims slice_sizes<Dim>(const Dims&);
template Dim flatten_index<Dim>(const Dims&, const Dims&);
template Dims unflatten_index<Dim>(const Dim&, const Dims&);
template Dims reshape_index<Dim>(const Dims&, const Dims&, const Dims&);

Indices slice_sizes(const Shape& shape) { return slice_sizes<Index>(shape); }

Index flatten_index(const Indices& index, const Shape& shape) {
  return flatten_index<Index>(index, shape);
}

Indices unflatten_index(Index flat, const Shape& shape) {
  return unflatten_index<Index>(flat, shape);
}

Indices reshape_index(const Indices& index, const Shape& from, const Shape& to) {
  return reshape_index<Index>(index, from, to);
}

}  // namespace plica
