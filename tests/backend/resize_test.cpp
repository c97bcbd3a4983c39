// Resizing on every back end, against the filters' definitions. The Python tests hold those against
// Pillow.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/guarded.h"
#include "support/targets.h"

namespace plica::testing {
namespace {

double filter_at(ResizeMethod method, double x) {
  const auto sinc = [](double at) {
    return at == 0 ? 1 : std::sin(std::numbers::pi * at) / (std::numbers::pi * at);
  };
  x = std::abs(x);
  if (method == ResizeMethod::Linear) return std::max(1 - x, 0.0);
  if (method == ResizeMethod::Lanczos) return x < 3 ? sinc(x) * sinc(x / 3) : 0;
  if (x < 1) return 1.5 * x * x * x - 2.5 * x * x + 1;
  return x < 2 ? -0.5 * x * x * x + 2.5 * x * x - 4 * x + 2 : 0;
}

// One axis, by a full matrix of weights.
Tensor slowly_resized(const Tensor& x, Index axis, Index size, ResizeMethod method,
                      bool antialias) {
  const Index from = x.dim(axis);
  const double scale = static_cast<double>(from) / static_cast<double>(size);
  std::vector<double> weights;
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < from; ++j) {
      const double distance = static_cast<double>(j) + 0.5 - (static_cast<double>(i) + 0.5) * scale;
      weights.push_back(filter_at(method, distance / (antialias ? std::max(scale, 1.0) : 1)));
    }
  }
  const Tensor matrix = from_array(weights, {size, from});
  const Tensor lines = x.moveaxis({axis}, {-1}).expand_dims({-2});
  return (sum(lines * matrix, -1) / sum(matrix, -1)).moveaxis({-1}, {axis}).copy();
}

TEST_P(Contract, ResizingFollowsTheFilters) {
  for_each_seed(128, 12, [&](Random& random) {
    constexpr Index kSides[] = {1, 2, 3, 3, 4, 9, 16, 31, 40, 64, 100};
    Shape shape;
    while (shape.empty()) shape = random.shape(4, kSides, 12000);
    const DType type = random.pick(std::vector{uint8, uint8, float32, float64});
    const auto method =
        random.pick(std::vector{ResizeMethod::Linear, ResizeMethod::Cubic, ResizeMethod::Lanczos});
    const bool antialias = !random.one_in(4);
    std::vector<Index> levels(Layout(shape).numel());
    for (Index& level : levels) level = random.between(90, 165);  // Nothing is clipped.
    const GuardedMemory memory(std::ssize(levels) * itemsize(type), -random.between(0, 1));
    const Fuse scope;
    Tensor x = from_memory(memory.data(), type, shape);
    x.assign(from_array(levels, shape).astype(type));
    if (device() != Device()) x = x.to(device());
    if (random.one_in(3)) x = x.permute(random.permutation(x.ndim()));
    if (random.one_in(3)) x = x.flip({random.between(0, x.ndim() - 1)});
    if (random.one_in(4)) x = 255 - x;

    Axes axes = random.permutation(x.ndim());
    axes.resize(random.between(1, std::min(x.ndim(), 3)));
    Shape sizes;
    Tensor wanted = x.cpu().astype(float64);
    for (const Index axis : axes) {
      sizes.push_back(random.between(1, std::min<Index>(2 * x.dim(axis) + 3, 70)));
      wanted = slowly_resized(wanted, axis, sizes.back(), method, antialias);
    }
    Tensor got = resize(x, sizes, axes, method, antialias);
    ASSERT_EQ(got.dtype(), type);
    if (random.one_in(2)) {
      const Axes order = random.permutation(got.ndim());
      got = (got.astype(float32) - 100).permute(order);
      wanted = (wanted - 100).permute(order);
    }
    const std::string plan = explain(got);
    ASSERT_EQ(got.shape(), wanted.shape());
    ASSERT_LE(max(abs(got.copy().cpu() - wanted)).item<double>(), type == uint8 ? 0.8 : 1e-3)
        << plan;
  });
}

TEST_P(Contract, ResizedBytesAreTheSameEverywhere) {
  const Tensor image = (counting({2, 37, 50, 3}) * 7919 % 256).astype(uint8).copy();
  const auto resized = [&](Device where) {
    return values(resize(image.to(where), {20, 71}, {1, 2}, ResizeMethod::Cubic));
  };
  const Cells got = resized(device());
  const ScopedTuning tuning(ScopedTuning::miniature());
  EXPECT_EQ(got, resized(Device()));
}

}  // namespace
}  // namespace plica::testing
