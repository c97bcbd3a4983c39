// Running sums and products, and differences.
#include "ops/scans.h"

#include <plica/reductions.h>

#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "graph/kinds/scan.h"
#include "ops/at_once.h"
#include "ops/devices.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/joins.h"
#include "ops/promotion.h"

namespace plica {
namespace {

using plan::Operation;

// A longer line is scanned in blocks, which gives every core work and keeps rounding errors small.
constexpr Index kLongestLine = 8192;
constexpr Index kBlock = 1024;

int identity_of(Operation combine) { return combine == Operation::add ? 0 : 1; }

Tensor padded(const Tensor& x, int axis, Padding cells, Operation combine) {
  Paddings pairs(x.ndim(), {0, 0});
  pairs[axis] = cells;
  return x.pad(pairs, PadMode::Constant, identity_of(combine));
}

Tensor scan(Operation combine, const Tensor& x, bool only_last = false) {
  const Shape shape{x.dim(0), only_last ? 1 : x.dim(1), x.dim(2)};
  return pending_tensor(std::make_unique<Scan>(combine, Internals::operand("scan", x), only_last),
                        shape);
}

// One that divides the length spares a padded copy.
Index block_for(Index length) {
  for (Index block = kBlock; block < 4 * kBlock; ++block) {
    if (length % block == 0) return block;
  }
  return kBlock;
}

// Along the middle one of three axes. A block's total is its last running result, so the next block
// begins exactly where it ends.
Tensor scanned(Operation combine, const Tensor& x) {
  const Index outer = x.dim(0);
  const Index length = x.dim(1);
  const Index inner = x.dim(2);
  if (length <= kLongestLine || needs_order(combine, x.dtype())) return scan(combine, x);
  const Index block = block_for(length);
  const Index blocks = ceil_div(length, block);
  const Tensor whole =
      length % block == 0 ? x : padded(x, 1, {0, blocks * block - length}, combine);
  const Tensor lines = whole.reshape({outer * blocks, block, inner});
  const Tensor totals = scan(combine, scan(combine, lines, true).reshape({outer, blocks, inner}));
  const Tensor starts = padded(along(totals, 1, {0, blocks - 1}), 1, {1, 0}, combine)
                            .reshape({outer * blocks, 1, inner})
                            .expand(lines.shape());
  const Tensor results =
      pending_tensor(std::make_unique<Scan>(combine, Internals::operand("scan", lines),
                                            Internals::operand("scan", starts)),
                     {outer, blocks * block, inner});
  return along(results, 1, {0, length});
}

Tensor cumulative(const char* operation, Operation combine, const Tensor& x,
                  std::optional<Index> axis, bool include_initial, std::optional<DType> dtype) {
  const Fuse scope;
  Internals::handle(operation, x);
  if (!axis && x.ndim() > 1)
    fail("{}: shape {} has several axes; name one", operation, to_string(x.shape()));
  const Shape shape = x.ndim() == 0 ? Shape{1} : x.shape();
  const int line = checked_axis(operation, axis.value_or(0), static_cast<int>(shape.size()));
  const DType type = total_type(operation, x.dtype(), dtype);
  check_supported(operation, x.device(), {x.dtype(), type});
  if (!include_initial && !is_small_float(type) && type != bool_) {
    if (std::optional<Tensor> result = at_once::scan(operation, combine, type, x, line))
      return std::move(*result);
  }
  Tensor result = as_type(as_type(x, type), plan::working_type(type));
  if (x.size() > 0) {
    result = scanned(
        combine, result.reshape({product(shape, 0, line), shape[line], product(shape, line + 1)}));
  }
  // A scan is a value of its own already, and a first bool is not yet 0 or 1.
  if (result.dtype() != type || x.size() == 0 || type == bool_) result = result.astype(type);
  result = result.reshape(shape);
  return include_initial ? padded(result, line, {1, 0}, combine) : result;
}

}  // namespace

DType total_type(const char* operation, DType given, std::optional<DType> wanted) {
  const DType usual = kind(given) == Kind::Unsigned ? uint64 : is_whole(given) ? int64 : given;
  for (const DType type : {given, wanted.value_or(usual)}) check_computable(operation, type);
  if (kind(given) == Kind::Complex && kind(wanted.value_or(usual)) != Kind::Complex) {
    fail<TypeError>("{}: that type would lose the imaginary parts; take real first", operation);
  }
  return wanted.value_or(usual);
}

bool needs_order(Operation combine, DType type) {
  return combine == Operation::multiply && !is_whole(type);
}

Tensor cumulative_sum(const Tensor& x, std::optional<Index> axis, bool include_initial,
                      std::optional<DType> dtype) {
  return cumulative("cumulative_sum", Operation::add, x, axis, include_initial, dtype);
}

Tensor cumulative_prod(const Tensor& x, std::optional<Index> axis, bool include_initial,
                       std::optional<DType> dtype) {
  return cumulative("cumulative_prod", Operation::multiply, x, axis, include_initial, dtype);
}

Tensor diff(const Tensor& x, Index axis, Index n) {
  const Fuse scope;
  const int line = checked_axis("diff", axis, x.ndim());
  if (n < 0) fail("diff: the order is {}; use 0 or more", n);
  Tensor result = x.astype(x.dtype());
  if (n >= x.dim(line) || x.size() == 0)
    return along(result, line, {0, std::max<Index>(x.dim(line) - n, 0)});
  for (Index left = x.dim(line); n > 0; --n, --left) {
    result = apply(x.dtype() == bool_ ? Operation::not_equal : Operation::subtract,
                   {along(result, line, {1, left}), along(result, line, {0, left - 1})});
  }
  return result;
}

}  // namespace plica
