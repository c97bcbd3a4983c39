// Arithmetic and reductions on every back end, against plain loops. The values are whole numbers,
// so that floats are exact in any order.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/shapes.h"
#include "support/targets.h"

namespace plica::testing {
namespace {

const Cells kSizes = {1, 2, 3, 4, 5, 7, 16, 31, 33, 64, 65, 128, 257, 600, 5000};

struct Both {
  Tensor tensor;
  Cells cells;
};

// Numbers from -3 to 3 in `shape`, which lie in memory permuted, reversed, repeated or padded.
Both random_operand(Random& random, Device device, const Shape& shape, DType dtype) {
  const Axes order = random.one_in(2) ? random.permutation(std::ssize(shape))
                                      : AxesOrAll().of_rank(static_cast<int>(shape.size()));
  Shape stored(shape.size(), 0);
  Paddings borders(shape.size(), {0, 0});
  Shape inner = shape;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] > 2 && random.one_in(8)) borders[i] = {1, random.between(0, 1)};
    inner[i] -= borders[i].before + borders[i].after;
    stored[order[i]] = random.one_in(5) ? 1 : inner[i];
  }
  const Axes flips =
      !shape.empty() && random.one_in(4) ? Axes{random.between(0, std::ssize(shape) - 1)} : Axes{};
  const auto move = [&](const auto& x) {
    return x.permute(order).flip(flips).expand(inner).pad(borders);
  };
  Cells numbers(product(stored));
  for (Index& number : numbers) number = random.between(-3, 3);
  Both both{move(asarray(numbers).astype(dtype).reshape(stored).to(device).copy()),
            move(Oracle::numbered(stored)).cells()};
  for (Index& cell : both.cells) cell = cell < 0 ? 0 : numbers[cell];
  return both;
}

Both random_expression(Random& random, Device device, const Shape& shape, Index steps) {
  const DType dtype = random.pick(std::vector{int32, int64, float32, float32, float64});
  std::vector<Both> known = {random_operand(random, device, shape, dtype)};
  for (; steps > 0; --steps) {
    const Both a = known.back();
    const Both b = random.one_in(3)
                       ? random.pick(known)
                       : random_operand(random, device, shape, random.one_in(4) ? int8 : dtype);
    const auto add = [&](const Tensor& tensor, Index (*formula)(Index, Index)) {
      Cells cells(a.cells.size());
      std::ranges::transform(a.cells, b.cells, cells.begin(), formula);
      if (std::ranges::all_of(cells, [](Index cell) { return std::abs(cell) < 60; }))
        known.push_back({tensor, cells});
    };
    const Tensor& x = a.tensor;
    const Tensor& y = b.tensor;
    switch (random.between(0, 5)) {
      case 0:
        add(x + y, [](Index p, Index q) { return p + q; });
        break;
      case 1:
        add(y - x, [](Index p, Index q) { return q - p; });
        break;
      case 2:
        add(x * y - 2, [](Index p, Index q) { return p * q - 2; });
        break;
      case 3:
        add(1 - maximum(x, y), [](Index p, Index q) { return 1 - std::max(p, q); });
        break;
      case 4:
        add(where(x < y, -x, y), [](Index p, Index q) { return p < q ? -p : q; });
        break;
      default:
        add((x + x) * x - y, [](Index p, Index q) { return 2 * p * p - q; });
    }
  }
  return known.back();
}

TEST_P(Contract, ExpressionsOfViewsMatchPlainLoops) {
  for_each_seed(300, 10, [&](Random& random) {
    const Both both = random_expression(random, device(), random.shape(4, kSizes, 20000), 5);
    ASSERT_EQ(values(both.tensor.copy(random.one_in(4) ? Order::F : Order::C)), both.cells)
        << explain(both.tensor);
  });
}

// A sum or a maximum over some axes, which stay with size 1.
Both random_reduction(Random& random, const Both& terms, bool keeps_first) {
  const Shape shape = terms.tensor.shape();
  Axes axes;
  Shape kept = shape;
  for (Index axis = keeps_first ? 1 : 0; axis < std::ssize(shape); ++axis) {
    if (random.one_in(2)) continue;
    axes.push_back(axis);
    kept[axis] = 1;
  }
  const bool adds = random.one_in(2);
  const Cells places = Oracle::numbered(kept).expand(shape).cells();
  Cells cells(product(kept), adds ? 0 : std::numeric_limits<Index>::min());
  for (std::size_t i = 0; i < places.size(); ++i) {
    Index& result = cells[places[i]];
    result = adds ? result + terms.cells[i] : std::max(result, terms.cells[i]);
  }
  return {adds ? sum(terms.tensor, axes, true) : max(terms.tensor, axes, true), cells};
}

TEST_P(Contract, ReductionsOverAnyAxesMatchPlainLoops) {
  for_each_seed(300, 16, [&](Random& random) {
    const Shape shape = random.shape(4, kSizes, random.one_in(10) ? 250000 : 20000);
    const Both result = random_reduction(
        random, random_expression(random, device(), shape, random.between(0, 2)), false);
    ASSERT_EQ(values(result.tensor), result.cells) << explain(result.tensor);
  });
}

TEST_P(Contract, WorkOnReducedRowsMatchesPlainLoops) {
  int banded = 0;
  for_each_seed(400, 4, [&](Random& random) {
    Shape shape = random.shape(3, kSizes, 200);
    shape.insert(shape.begin(), random.between(20, 150));
    const Both x = random_expression(random, device(), shape, random.between(0, 1));
    const Both reduced = random_reduction(random, x, true);
    Both result{(x.tensor - reduced.tensor).astype(int64), x.cells};
    const Cells places = Oracle::numbered(reduced.tensor.shape()).expand(shape).cells();
    for (std::size_t i = 0; i < places.size(); ++i) result.cells[i] -= reduced.cells[places[i]];
    if (random.one_in(2)) result = random_reduction(random, result, true);
    const std::string plan = explain(result.tensor);
    banded += plan.find(" bands") != std::string::npos ? 1 : 0;
    const Tensor out = empty_like(result.tensor).flip(random.one_in(3) ? Axes{0} : Axes{});
    out.assign(result.tensor);
    ASSERT_EQ(values(out), result.cells) << plan;
  });
  if (device() == Device()) {
    EXPECT_GT(banded, 0);
  }
}

TEST_P(Contract, AReductionOfAJoinKeepsAllItsPieces) {
  const auto piece = [&](Index count) {
    return full({4000, count, 100}, count, int32, Order::C, device());
  };
  const Tensor totals = sum(concat({piece(3), piece(2)}, 1), -1) * 2;
  EXPECT_EQ(values(totals.copy()[-1]), (Cells{600, 600, 600, 400, 400}));
}

TEST_P(Contract, RowsThatNeedTheirOwnReductionsAreRight) {
  for (const Shape& shape : {Shape{4200, 128}, Shape{601, 1000}}) {
    Random random(0);
    Cells cells(product(shape));
    for (Index& cell : cells) cell = random.between(-9, 9);
    const Tensor x = asarray(cells).astype(float32).reshape(shape).to(device()).copy();
    const Tensor e = exp(x - max(x, -1, true));
    const Tensor softmax = e / sum(e, -1, true);
    EXPECT_THAT(explain(softmax), HasSubstr(" bands"));
    const std::vector<double> got = softmax.to_vector<double>();
    for (Index row = 0; row < softmax.size(); row += shape[1]) {
      double total = 0;
      for (Index i = row; i < row + shape[1]; ++i) total += std::exp(cells[i]);
      for (Index i = row; i < row + shape[1]; ++i)
        ASSERT_NEAR(got[i] * total / std::exp(cells[i]), 1, 2e-6) << i;
    }
  }
}

TEST_P(Contract, ALongSumOfFloatsIsAccurate) {
  const Tensor one = ones({1000, 2}, float32, Order::C, device());
  const Tensor many = one.expand({20000, 1000, 2}).reshape({20000000, 2});
  EXPECT_EQ(mean(many, 0).to_vector<float>(), (std::vector<float>{1, 1}));
  EXPECT_NEAR(sum(many * 0.1).item<double>(), 4e6, 4);
}

// Generated names must not hide a type: the ninth coordinate is not "i8".
TEST_P(Contract, AReductionMayKeepManyAxes) {
  Shape shape(9, 2);
  shape.push_back(3);
  const Tensor turned = full(shape, -1, int8, Order::C, device()).transpose();
  EXPECT_EQ(values(sum(turned, 0)), Cells(512, -3));
}

TEST_P(Contract, NanWinsWhereverItStands) {
  const Tensor t = from_array<float>({2, NAN, 9, NAN, 0}, {5}, Order::C, device());
  EXPECT_TRUE(std::isnan(max(t).item<float>()));
  EXPECT_EQ(argmax(t).item<Index>(), 1);
  EXPECT_EQ(argmin(t).item<Index>(), 1);
  const Tensor rows = zeros({256, 256}, float32, Order::C, device());
  rows.diagonal().assign(NAN);
  for (const Index axis : {0, 1})
    EXPECT_TRUE(all(isnan(min(rows, axis)) & isnan(max(rows, axis))).item<bool>());
}

TEST_P(Contract, PaddingStaysPaddingAndViewsUpdateInPlace) {
  const auto floats = [&](std::initializer_list<float> list) {
    return from_array(list, {std::ssize(list)}, Order::C, device());
  };
  EXPECT_EQ((floats({1, 1}) / floats({2, 4})).pad({{1, 1}}).to_vector<float>(),
            (std::vector<float>{0, 0.5, 0.25, 0}));
  const Tensor t = floats({0, 0, 0, 0});
  t.flip({0}) += 3 * floats({1, 2, 3, 4}).flip({0});
  EXPECT_EQ(values(t), (Cells{3, 6, 9, 12}));
}

TEST_P(Contract, TakesAndRunningSums) {
  const Tensor skipped = arange(1, 9, 1, int32, device())[Slice{.start = 3}];
  EXPECT_EQ(values(take(skipped, from_array<int>({2, 0}, {2}, Order::C, device()))), (Cells{6, 4}));
  const Tensor rows = counting({3, 9000}).to(device());
  Cells expected = Oracle::numbered({3, 9000}).cells();
  for (auto row = expected.begin(); row != expected.end(); row += 9000)
    std::partial_sum(row, row + 9000, row);
  EXPECT_EQ(values(cumulative_sum(rows, 1)), expected);
}

}  // namespace
}  // namespace plica::testing
