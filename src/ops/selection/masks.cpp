#include "ops/selection/masks.h"

#include <plica/builders.h>
#include <plica/reductions.h>
#include <plica/sorting.h>

#include <utility>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/select/mask_kernels.h"
#include "base/fail.h"
#include "ops/access.h"
#include "ops/elementwise.h"
#include "ops/selection/sorting.h"

namespace plica {

Tensor true_places(const char* operation, const Tensor& mask) {
  Internals::handle(operation, mask);
  if (mask.size() == 0) return empty({0}, int64, Order::C, mask.device());
  if (mask.device() != Device()) {
    // The k-th lies where the running count first exceeds k.
    const Tensor counts = cumulative_sum(as_type(mask, bool_).reshape({-1})).contiguous();
    return searched(operation, counts, arange(0, counts.at<Index>({-1}), 1, int64, mask.device()),
                    true);
  }
  const Tensor truths = [&] {
    const Fuse scope;
    return as_type(mask, bool_).contiguous();
  }();
  auto [memory, count] = cpu::true_places(share_buffer(truths, false).first.host(), mask.size());
  return Internals::tensor(std::make_shared<Source>(cpu::backend(), std::move(memory)), {count},
                           int64);
}

std::vector<Tensor> unravelled(Tensor places, const Shape& shape) {
  std::vector<Tensor> indices(shape.size(), places);
  for (std::size_t axis = shape.size(); axis-- > 1 && places.size() > 0;) {
    indices[axis] = places % shape[axis];
    indices[0] = places = floor_divide(places, shape[axis]);
  }
  return indices;
}

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.ndim() == 0) fail("nonzero: a tensor of shape () has no indices; reshape it to (1,)");
  return unravelled(true_places("nonzero", x), x.shape());
}

}  // namespace plica
