// Each reducer on every type and over any axes, against plain loops.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/cpu/reduce/cascade.h"
#include "base/shapes.h"
#include "support/targets.h"

namespace plica::testing {
namespace {

const Cells kLengths = {1, 2, 3, 5, 16, 31, 33, 64, 65, 129, 257, 600, 2100, 9000};
const std::vector<DType> kOrderedTypes = {bool_, int8,   uint8,   int16,   uint16,  int32,  uint32,
                                          int64, uint64, float16, float32, float32, float64};

// Values with many ties, in some layout, and those of each result in their order.
struct Groups {
  Groups(Random& random, Device device, DType type, bool has_nan) {
    const Shape stored = random.shape(3, kLengths, random.one_in(10) ? 200000 : 12000);
    const Index spread = random.pick(Cells{1, 3, 120});
    std::vector<double> numbers(product(stored));
    for (double& number : numbers)
      number = has_nan && random.one_in(3000)
                   ? NAN
                   : static_cast<double>(random.between(-spread, spread));
    x = asarray(numbers).astype(type).reshape(stored).to(device).copy();
    if (random.one_in(2)) x = x.permute(random.permutation(x.ndim()));
    if (x.ndim() > 0 && random.one_in(4)) x = x.flip({random.between(0, x.ndim() - 1)});
    if (x.ndim() > 0 && random.one_in(6))
      x = x.roll({random.between(1, 40)}, {random.between(0, x.ndim() - 1)});
    if (random.one_in(3)) x = maximum(x, x);
    Axes order;
    for (Index axis = 0; axis < x.ndim(); ++axis) (random.one_in(2) ? axes : order).push_back(axis);
    const Index results = product(x.shape()) /
                          std::accumulate(axes.begin(), axes.end(), Index{1},
                                          [&](Index all, Index axis) { return all * x.dim(axis); });
    for (const Index axis : axes) order.push_back(axis);
    const std::vector<double> flat = x.permute(order).to_vector<double>();
    const Index length = std::ssize(flat) / results;
    for (auto row = flat.begin(); row != flat.end(); row += length)
      rows.emplace_back(row, row + length);
  }

  template <class Function>
  void expect(const Tensor& got, double tolerance, const Function& of_row) const {
    const std::vector<double> all = got.to_vector<double>();
    ASSERT_EQ(all.size(), rows.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto right = static_cast<double>(of_row(rows[i]));
      ASSERT_TRUE(std::isnan(right) ? std::isnan(all[i])
                                    : std::fabs(all[i] - right) <= tolerance * std::fabs(right))
          << "result " << i << " is " << all[i] << ", not " << right << ", over " << to_string(axes)
          << " of\n"
          << explain(x);
    }
  }

  Tensor x;
  Axes axes;
  std::vector<std::vector<double>> rows;
};

using Row = std::vector<double>;

Index place_of(const Row& row, bool largest) {
  const auto nan = std::ranges::find_if(row, [](double value) { return std::isnan(value); });
  return (nan != row.end() ? nan
          : largest        ? std::ranges::max_element(row)
                           : std::ranges::min_element(row)) -
         row.begin();
}

// The miniature tunings leave nothing to be done at once, so some seeds have the usual one.
template <class Check>
auto with_small_work(const Check& check) {
  return [check, usual = cpu::tuning()](Random& random) {
    const ScopedTuning tuning(random.one_in(3) ? usual : cpu::tuning());
    check(random);
  };
}

TEST_P(Contract, ExtremesAndTheirFirstPlacesMatchPlainLoops) {
  for_each_seed(300, 12, with_small_work([&](Random& random) {
                  const Groups groups(random, device(), random.pick(kOrderedTypes),
                                      random.one_in(2));
                  const bool largest = random.one_in(2);
                  groups.expect((largest ? argmax : argmin)(groups.x, groups.axes, false), 0,
                                [&](const Row& row) { return place_of(row, largest); });
                  if (device() != Device()) return;
                  groups.expect(largest ? max(groups.x, groups.axes) : min(groups.x, groups.axes),
                                0, [&](const Row& row) { return row[place_of(row, largest)]; });
                }));
}

TEST_P(Contract, SumsAndTruthsOfEveryTypeMatchPlainLoops) {
  for_each_seed(200, 2, with_small_work([&](Random& random) {
                  const DType type = random.pick(kOrderedTypes);
                  const Groups groups(random, device(), type, false);
                  const auto count = [](const Row& row) {
                    return std::ssize(row) - std::ranges::count(row, 0);
                  };
                  groups.expect(sum(groups.x, groups.axes, false,
                                    type == float16 ? std::optional(float32) : std::nullopt),
                                0, [](const Row& row) {
                                  return std::accumulate(row.begin(), row.end(), 0.0);
                                });
                  groups.expect(count_nonzero(groups.x, groups.axes), 0, count);
                  groups.expect(any(groups.x, groups.axes), 0,
                                [&](const Row& row) { return count(row) > 0; });
                  groups.expect(all(groups.x, groups.axes), 0,
                                [&](const Row& row) { return count(row) == std::ssize(row); });
                }));
}

TEST_P(Contract, VariancesAreAccurateFarFromZero) {
  for_each_seed(200, 2, with_small_work([&](Random& random) {
                  const DType type = random.one_in(2) ? float32 : float64;
                  const Groups groups(random, device(), type, random.one_in(4));
                  // The terms are still exact. A GPU rounds their mean, as NumPy does.
                  const double shift = device() != Device() ? 0 : type == float32 ? 8e6 : 4e15;
                  groups.expect(var(groups.x + shift, groups.axes), type == float32 ? 2e-6 : 4e-15,
                                [](const Row& row) {
                                  const long double mean =
                                      std::accumulate(row.begin(), row.end(), 0.0L) / row.size();
                                  long double squares = 0;
                                  for (const double value : row)
                                    squares += (value - mean) * (value - mean);
                                  return squares / row.size();
                                });
                }));
}

TEST(Cascade, KeepsWithinTheRoomThatItAsksFor) {
  for (Index blocks = 1; blocks < 300; ++blocks) {
    Cells memory(cpu::Cascade::room_for(blocks) + 1, -1);
    cpu::Cascade cascade(cpu::step_kernel(plan::Operation::add, int64, int64), sizeof(Index),
                         reinterpret_cast<std::byte*>(memory.data()), sizeof(Index));
    for (Index i = 0; i < blocks; ++i, cascade.add(1))
      *reinterpret_cast<Index*>(cascade.vacancy()) = 1;
    ASSERT_EQ(*reinterpret_cast<Index*>(cascade.finish(1)), blocks);
    ASSERT_EQ(memory.back(), -1) << blocks;
  }
}

TEST_P(Contract, ASingleBoolDecidesWhereverItStands) {
  set_num_threads(2);
  for (const Index place : {0, 70001, 600000, 999999}) {
    const Tensor bytes = zeros({1000000}, uint8, Order::C, device());
    bytes.set({place}, 2);
    const Tensor truths = bytes.bitcast(bool_);
    EXPECT_EQ(values(stack({any(truths).bitcast(uint8), all(bytes == 0).bitcast(uint8)})),
              (Cells{1, 0}));
    EXPECT_EQ(values(stack({count_nonzero(truths), argmax(truths)})), (Cells{1, place}));
  }
}

TEST_P(Contract, DistancesBetweenAllPointsMatchPlainLoops) {
  const Tensor points = (arange(700 * 20) % 11).reshape({700, 1, 20});
  const Tensor centres = (arange(9 * 20) % 7).reshape({9, 20});
  const Tensor gaps =
      points.astype(float32).to(device()).copy() - centres.astype(float32).to(device()).copy();
  const Tensor whole = square(points - centres).copy();
  EXPECT_EQ(values(sum(gaps * gaps, -1)), values(sum(whole, -1)));
  EXPECT_EQ(values(max(gaps * gaps, -1)), values(max(whole, -1)));
}

TEST_P(Contract, ARunningSumOfPositiveFloatsNeverFalls) {
  for (const Index length : {40000, 40009}) {
    const Tensor terms = maximum(sin(arange(length, float32)), 0).to(device());
    const Tensor running = cumulative_sum(terms);
    EXPECT_TRUE(all(diff(running) >= 0).item<bool>());
    EXPECT_NEAR(running.at<double>({-1}), sum(terms.astype(float64)).item<double>(), 0.02);
  }
}

}  // namespace
}  // namespace plica::testing
