// The products that name their axes by position.
#include <plica/fuse.h>
#include <plica/products.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "base/shapes.h"
#include "ops/elementwise.h"
#include "ops/products/contraction.h"

namespace plica {
namespace {

Axes counting(Index first, Index count) {
  Axes axes(count, 0);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

struct Pair {
  Pair(const char* name, const Tensor& a, const Tensor& b) : operation(name) {
    factors.reserve(2);
    factors.push_back({a, {}});
    factors.push_back({b, {}});
  }

  std::string call() const {
    return fmt::format("{} of {} and {}", operation, to_string(factors[0].tensor.shape()),
                       to_string(factors[1].tensor.shape()));
  }

  void check_summed(Index a_axis, Index b_axis) const {
    const Index a = factors[0].tensor.dim(a_axis);
    const Index b = factors[1].tensor.dim(b_axis);
    if (a == b) return;
    fail(
        "{}: the summed axes must have one size, but axis {} of the first has {} and axis {} of "
        "the second has {}",
        call(), a_axis, a, b_axis, b);
  }

  // Gives indices to the first axes of each, which broadcast.
  void add_batch(Index a_rank, Index b_rank) {
    const Index rank = std::max(a_rank, b_rank);
    sizes = Shape(rank, 1);
    for (const auto& [factor, own] : {std::pair(factors.data(), a_rank), {&factors[1], b_rank}}) {
      factor->indices = counting(rank - own, own);
      for (Index axis = 0; axis < own; ++axis) {
        const Index size = factor->tensor.dim(axis);
        Index& common = sizes[rank - own + axis];
        if (size != 1 && common != 1 && size != common) {
          fail("{}: the batch sizes {} and {} do not broadcast; they must be equal or 1", call(),
               common, size);
        }
        if (size != 1) common = size;
      }
    }
    result = counting(0, rank);
  }

  Index add_index(Index size) {
    sizes.push_back(size);
    return std::ssize(sizes) - 1;
  }
  Index add_kept(Index size) {
    result.push_back(add_index(size));
    return result.back();
  }

  Tensor finish() { return contract(operation, std::move(factors), result, sizes); }

  const char* operation;
  std::vector<Factor> factors;
  Axes result;
  Shape sizes;
};

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  Pair pair("matmul", a, b);
  if (a.ndim() == 0 || b.ndim() == 0)
    fail("{}: both need an axis; use * to scale by a number", pair.call());
  pair.check_summed(a.ndim() - 1, std::max(b.ndim() - 2, 0));
  pair.add_batch(std::max(a.ndim() - 2, 0), std::max(b.ndim() - 2, 0));
  if (a.ndim() > 1) pair.factors[0].indices.push_back(pair.add_kept(a.dim(-2)));
  const Index summed = pair.add_index(a.dim(-1));
  for (Factor& factor : pair.factors) factor.indices.push_back(summed);
  if (b.ndim() > 1) pair.factors[1].indices.push_back(pair.add_kept(b.dim(-1)));
  return pair.finish();
}

Tensor tensordot(const Tensor& a, const Tensor& b, Index count) {
  if (count < 0 || count > std::min(a.ndim(), b.ndim())) {
    fail("{}: cannot sum over {} axes; use 0 to {}", Pair("tensordot", a, b).call(), count,
         std::min(a.ndim(), b.ndim()));
  }
  return tensordot(a, b, counting(a.ndim() - count, count), counting(0, count));
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes) {
  Pair pair("tensordot", a, b);
  if (a_axes.size() != b_axes.size()) {
    fail("{}: the axes {} and {} do not pair up; give as many of each", pair.call(),
         to_string(a_axes), to_string(b_axes));
  }
  for (const auto& [factor, axes] :
       {std::pair(pair.factors.data(), &a_axes), {&pair.factors[1], &b_axes}}) {
    const int rank = factor->tensor.ndim();
    const std::uint64_t summed = checked_axis_set("tensordot", *axes, rank);
    for (int axis = 0; axis < rank; ++axis)
      factor->indices.push_back(has_axis(summed, axis) ? 0
                                                       : pair.add_kept(factor->tensor.dim(axis)));
  }
  for (std::size_t i = 0; i < a_axes.size(); ++i) {
    const int left = checked_axis("tensordot", a_axes[i], a.ndim());
    const int right = checked_axis("tensordot", b_axes[i], b.ndim());
    pair.check_summed(left, right);
    pair.factors[0].indices[left] = pair.factors[1].indices[right] = pair.add_index(a.dim(left));
  }
  return pair.finish();
}

Tensor vecdot(const Tensor& a, const Tensor& b, Index axis) {
  const Fuse scope;
  Pair pair("vecdot", a, b);
  pair.check_summed(checked_axis("vecdot", axis, a.ndim()), checked_axis("vecdot", axis, b.ndim()));
  pair.factors[0].tensor = (kind(a.dtype()) == Kind::Complex ? conj(a) : a).moveaxis({axis}, {-1});
  pair.factors[1].tensor = b.moveaxis({axis}, {-1});
  pair.add_batch(a.ndim() - 1, b.ndim() - 1);
  const Index summed = pair.add_index(a.dim(axis));
  for (Factor& factor : pair.factors) factor.indices.push_back(summed);
  return pair.finish();
}

}  // namespace plica
