#include "ops/products/contraction.h"

#include <plica/builders.h>
#include <plica/fuse.h>
#include <plica/reductions.h>

#include <algorithm>
#include <utility>

#include "base/shapes.h"
#include "graph/kinds/product.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/joins.h"
#include "ops/products/order.h"
#include "ops/promotion.h"

namespace plica {
namespace {

Index place_of(Index index, const Axes& indices) {
  return std::ranges::find(indices, index) - indices.begin();
}
bool has(const Axes& indices, Index index) {
  return place_of(index, indices) < std::ssize(indices);
}

class Contraction {
 public:
  Contraction(const char* operation, DType type, const Shape& sizes)
      : operation_(operation), type_(type), sizes_(sizes), uses_(sizes.size(), 0) {}

  Tensor run(std::vector<Factor> factors, const Axes& wanted) {
    Axes result;
    for (const Index index : wanted) {
      if (sizes_[index] != 1) result.push_back(index);
    }
    count(result, 1);
    for (Factor& factor : factors) count(make_distinct(factor).indices, 1);
    for (Factor& factor : factors) sum_own_indices(factor);
    if (factors.size() == 1)
      return as_type(aligned(factors[0], result), type_).reshape(shape_of(wanted));
    if (factors.size() > 2) multiply_down_to_two(factors, result);
    const Tensor sums = as_type(multiply(factors[0], factors[1], result), type_);
    return result.size() == wanted.size() ? sums : sums.reshape(shape_of(wanted));
  }

  Shape shape_of(const Axes& indices) const {
    Shape shape;
    for (const Index index : indices) shape.push_back(sizes_[index]);
    return shape;
  }

 private:
  // Narrow integers wrap in the same way if they are summed in wider ones. A sum of bools is
  // positive if one is true.
  DType working() const {
    if (type_ == bool_) return float32;
    return is_whole(type_) && itemsize(type_) < 4 ? int32 : plan::working_type(type_);
  }

  void count(const Axes& indices, Index change) {
    for (const Index index : indices) uses_[index] += change;
  }

  // Drops the axes of size 1, and takes the diagonal where an index repeats.
  Factor& make_distinct(Factor& factor) const {
    Axes& indices = factor.indices;
    const std::size_t rank = indices.size();
    for (std::size_t i = rank; i-- > 0;) {
      if (factor.tensor.dim(static_cast<Index>(i)) == 1) indices.erase(&indices[i]);
    }
    if (indices.size() < rank) factor.tensor = factor.tensor.reshape(shape_of(indices));
    for (Index i = 0; i < std::ssize(indices); ++i) {
      const Index index = indices[i];
      const Index first = place_of(index, indices);
      if (first == i) continue;
      factor.tensor = factor.tensor.diagonal(0, first, i);
      indices.erase(&indices[i]);
      indices.erase(&indices[first]);
      indices.push_back(index);
      i = -1;
    }
    return factor;
  }

  void sum_own_indices(Factor& factor) {
    Axes own;
    for (std::size_t i = factor.indices.size(); i-- > 0;) {
      if (uses_[factor.indices[i]] > 1) continue;
      own.push_back(static_cast<Index>(i));
      factor.indices.erase(&factor.indices[i]);
    }
    if (own.empty()) return;
    factor.tensor =
        type_ == bool_ ? any(factor.tensor, own) : sum(factor.tensor, own, false, working());
  }

  // A view with an axis for each of `indices`, which has size 1 where the factor lacks it.
  Tensor aligned(const Factor& factor, const Axes& indices) const {
    Axes order;
    Shape shape;
    for (const Index index : indices) {
      if (has(factor.indices, index)) order.push_back(place_of(index, factor.indices));
      shape.push_back(has(factor.indices, index) ? sizes_[index] : 1);
    }
    return factor.tensor.permute(order).reshape(shape);
  }

  void multiply_down_to_two(std::vector<Factor>& factors, const Axes& result) {
    std::vector<Axes> indices;
    indices.reserve(factors.size());
    for (const Factor& factor : factors) indices.push_back(factor.indices);
    const std::vector<Pairing> order = order_products(std::move(indices), result, sizes_);
    for (const auto [a, b] : std::span(order).first(order.size() - 1)) {
      const Factor left = std::move(factors[a]);
      const Factor right = std::move(factors[b]);
      Axes kept = indices_kept(left.indices, right.indices, uses_);
      count(left.indices, -1);
      count(right.indices, -1);
      count(kept, 1);
      Tensor sums = multiply(left, right, kept);
      factors.push_back({std::move(sums), std::move(kept)});
    }
    factors = {factors[order.back().left], factors[order.back().right]};
  }

  Tensor multiply(const Factor& left, const Factor& right, const Axes& kept) const {
    Axes all = kept;
    for (const Index index : (left.tensor.size() < right.tensor.size() ? right : left).indices) {
      if (!has(kept, index)) all.push_back(index);
    }
    const Shape shape = shape_of(kept);
    check_rank(operation_, kept.size());
    checked_mul(operation_, checked_numel(operation_, shape_of(all)), itemsize(working()));
    const Tensor sums = has_reuse(left, right, kept, all)
                            ? product_of(left, right, kept.size(), all)
                            : sum_of(left, right, kept.size(), all);
    return type_ == bool_ ? sums != 0 : sums;
  }

  // Whether elements are used often enough for a product's kernel to beat a reduction. That of a
  // GPU needs both operands to repeat.
  static bool has_reuse(const Factor& left, const Factor& right, const Axes& kept,
                        const Axes& all) {
    const int repeated =
        int{left.indices.size() < all.size()} + int{right.indices.size() < all.size()};
    return kept.size() < all.size() && repeated >= (left.tensor.device() == Device() ? 1 : 2);
  }

  Tensor product_of(const Factor& left, const Factor& right, std::size_t kept,
                    const Axes& all) const {
    std::array<Axes, 2> axes;
    for (const Index index : left.indices) axes[0].push_back(place_of(index, all));
    for (const Index index : right.indices) axes[1].push_back(place_of(index, all));
    std::vector<Operand> operands;
    operands.reserve(2);
    for (const Factor* const factor : {&left, &right})
      operands.push_back(Internals::operand(operation_, factor->tensor));
    Shape shape = shape_of(all);
    auto node =
        std::make_unique<Product>(std::move(operands), std::move(axes), shape, kept, working());
    shape.resize(kept);
    return pending_tensor(std::move(node), shape);
  }

  Tensor sum_of(const Factor& left, const Factor& right, std::size_t kept, const Axes& all) const {
    Tensor terms = as_type(aligned(left, all), working()) * as_type(aligned(right, all), working());
    Axes summed;
    for (std::size_t i = kept; i < all.size(); ++i) summed.push_back(static_cast<Index>(i));
    return summed.empty() ? terms : sum(std::move(terms), summed, false, working());
  }

  const char* operation_;
  DType type_;
  const Shape& sizes_;
  Indices uses_;  // For each index, the factors that have it, and the result.
};

}  // namespace

Tensor contract(const char* operation, std::vector<Factor> factors, const Axes& result,
                const Shape& sizes) {
  const Fuse scope;
  const Device device = factors[0].tensor.device();
  SmallVector<DType> types;
  for (const Factor& factor : factors) {
    Internals::handle(operation, factor.tensor);
    check_computable(operation, factor.tensor.dtype());
    check_same_device(operation, factors[0].tensor, factor.tensor);
    check_supported(operation, device, {factor.tensor.dtype()});
    types.push_back(factor.tensor.dtype());
  }
  const DType type = result_type(types);
  check_supported(operation, device, {type});
  Contraction contraction(operation, type, sizes);
  if (std::ranges::count(sizes, 0) > 0)
    return zeros(contraction.shape_of(result), type, Order::C, device);
  return contraction.run(std::move(factors), result);
}

}  // namespace plica
