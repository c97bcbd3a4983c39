// What subscripts select when there are tensors among them.
#pragma once

#include <plica/tensor.h>

#include <span>
#include <vector>

namespace plica {

struct detail::Selection {
  // Masks are read now.
  Selection(const Tensor& tensor, std::span<const Subscript> subscripts);

  // Null unless the subscript is a tensor.
  static const Tensor* tensor_in(const Subscript& subscript) { return subscript.indices_; }

  Tensor view;  // The indices address its adjacent axes from `first` on.
  int first = 0;
  std::vector<Tensor> indices;
};

}  // namespace plica
