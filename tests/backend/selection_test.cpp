// Sorts and masks on every back end, against the standard library.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/targets.h"

namespace plica::testing {
namespace {

// Some lines are nearly all ties, and some differ only in their last bits.
Tensor sortable(Random& random, const Shape& shape, DType type) {
  std::vector<double> numbers(Layout(shape).numel());
  const Index spread = random.pick(Cells{1, 5, 120, 1 << 20});
  const bool is_float = kind(type) == Kind::Float;
  const double unit = is_float && random.one_in(2) ? 0x1p-40 : 1;
  const std::vector<double> special = {0.0, -0.0, NAN, -NAN, INFINITY, -1e30};
  const bool has_special = is_float && random.one_in(2);
  for (double& number : numbers)
    number = has_special && random.one_in(9)
                 ? random.pick(special)
                 : 1 + unit * static_cast<double>(random.between(-spread, spread));
  return from_array(numbers, shape).astype(type).copy();
}

TEST_P(Contract, SortsAreStable) {
  for_each_seed(192, 8, [&](Random& random) {
    constexpr Index kLines[] = {1, 2, 3, 9, 16, 17, 70, 256, 257, 9000};
    Shape shape;
    while (shape.empty()) shape = random.shape(3, kLines, 20000);
    const Tensor x = sortable(
        random, shape,
        random.pick(std::vector{bool_, int8, uint16, float16, int32, float32, int64, float64}));
    const Index axis = random.between(0, x.ndim() - 1);
    const Index length = x.dim(axis);
    const bool descends = random.one_in(2);
    const Tensor lines = x.moveaxis({axis}, {-1});
    const std::vector<double> numbers = lines.to_vector<double>();
    Cells order(numbers.size());
    for (Index first = 0; first < std::ssize(order); first += length) {
      const std::span line(&order[first], length);
      std::iota(line.begin(), line.end(), 0);
      std::ranges::stable_sort(line, [&](Index i, Index j) {
        const auto [a, b] =
            std::pair(numbers[first + (descends ? j : i)], numbers[first + (descends ? i : j)]);
        return a < b || (std::isnan(b) && !std::isnan(a));
      });
    }
    const Tensor places = from_array(order, lines.shape()).moveaxis({-1}, {axis});
    const Tensor there = x.to(device());
    const auto bytes = [](const Tensor& tensor) {
      return values(tensor.copy().cpu().bitcast(uint8));
    };
    ASSERT_EQ(values(argsort(there, axis, descends)), values(places));
    ASSERT_EQ(bytes(sort(there, axis, descends).transpose()),
              bytes(take_along_axis(x, places, axis).transpose()));
    const Index k = random.between(1, std::min<Index>(length, 20));
    ASSERT_EQ(values(top_k(there, k, axis, descends).indices),
              values(take(places, arange(k), axis)));
  });
}

TEST_P(Contract, AMaskSelectsItsTrueElements) {
  for_each_seed(128, 2, [&](Random& random) {
    std::vector<std::uint8_t> bytes(random.between(0, random.one_in(2) ? 200 : 9000));
    const Index rarity = random.pick(Cells{1, 2, 300});
    Cells expected;
    for (Index i = 0; i < std::ssize(bytes); ++i) {
      if (!random.one_in(rarity)) continue;
      bytes[i] = static_cast<std::uint8_t>(device() == Device() ? random.between(1, 255) : 1);
      expected.push_back(i);
    }
    const Tensor mask = asarray(bytes).bitcast(bool_).to(device());
    ASSERT_EQ(values(counting(mask.shape()).to(device())[mask]), expected);
  });
}

}  // namespace
}  // namespace plica::testing
