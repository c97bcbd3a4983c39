// Which kernel a product takes, and the blocks in which it goes through the caches.
#pragma once

#include <array>
#include <cstddef>

#include "backend/cpu/product/product_kernels.h"
#include "graph/kinds/product.h"

namespace plica::cpu {

// In the kernels' terms: the rows of a are M, and the columns of b are N.
struct Blocking {
  using Group = ProductPrimitive::Group;

  // The elements of a block of those sizes along one group.
  Index extent(Group group, const Shape& sizes) const;

  Form form = Form::kOuter;
  std::size_t a = 0;           // The number of that operand. The other is b.
  std::array<Axes, 4> groups;  // The axes of each, in the kernel's order, outermost first.
  Shape block;
  // So many blocks along N share the packed blocks of a.
  Index span = 1;
  // Whether each element is used so few times that its way from memory matters most.
  bool is_bound_by_memory = false;
};

// The blocks along K, on which the last bits of a sum depend, are the same for any `threads`.
Blocking choose_blocking(const plan::Call& call, DType type, Index threads);

}  // namespace plica::cpu
