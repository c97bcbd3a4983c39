// The list of primitives, from which each back end finds its kernels.
#pragma once

#include "graph/kinds/product.h"
#include "graph/kinds/resize.h"
#include "graph/kinds/scan.h"
#include "graph/kinds/search.h"
#include "graph/kinds/sort.h"
#include "graph/kinds/take.h"

namespace plica {

// Calls `visitor` with the primitive under its own class.
template <class Visitor>
auto visit_primitive(const plan::Primitive& primitive, const Visitor& visitor) {
  if (const auto* const product = dynamic_cast<const ProductPrimitive*>(&primitive))
    return visitor(*product);
  if (const auto* const resize = dynamic_cast<const ResizePrimitive*>(&primitive))
    return visitor(*resize);
  if (const auto* const scan = dynamic_cast<const ScanPrimitive*>(&primitive))
    return visitor(*scan);
  if (const auto* const search = dynamic_cast<const SearchPrimitive*>(&primitive))
    return visitor(*search);
  if (const auto* const sort = dynamic_cast<const SortPrimitive*>(&primitive))
    return visitor(*sort);
  return visitor(dynamic_cast<const TakePrimitive&>(primitive));
}

}  // namespace plica
