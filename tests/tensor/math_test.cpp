// What arithmetic promises beyond its values: ownership, sharing, memory and errors.
#include "support/checks.h"

namespace plica::testing {
namespace {

Index mentions(const Tensor& tensor, const std::string& word) {
  const std::string text = explain(tensor);
  Index count = 0;
  for (std::size_t at = text.find("plan:"); (at = text.find(word, at + 1)) != std::string::npos;)
    ++count;
  return count;
}

TEST(Math, ExpressionsOwnTheirOperands) {
  const auto grid = [] { return meshgrid({arange(1, 3), arange(1, 4)}, "ij"); };
  EXPECT_EQ(values(grid()[0]), (Cells{1, 1, 1, 2, 2, 2}));
  const Tensor live = arange(2, 7, 2);
  const auto halved = [&] {
    const double half = 0.5;
    return live * half;
  };
  const Tensor result = halved();
  live += 100;
  EXPECT_EQ(values(result), (Cells{1, 2, 3}));
}

TEST(Math, NumbersTakeTheTypeOfTheTensor) {
  const Tensor bytes = full({2}, 200, uint8);
  EXPECT_EQ(values(bytes + 100), (Cells{44, 44}));
  EXPECT_EQ((bytes.astype(float32) / 255.0).dtype(), float32);
  EXPECT_EQ((bytes / 2).dtype(), float64);
  EXPECT_FAILS(bytes - 256, OverflowError, "subtract");
  EXPECT_FAILS(bytes + counting({3}), ValueError, "cannot broadcast (2,) with (3,)");
}

TEST(Math, AnEmptyReductionNeedsAnIdentity) {
  EXPECT_FAILS(min(zeros({0, 4}), 0), ValueError, "the reduced axes of (0, 4) are empty");
  EXPECT_EQ(min(zeros({0, 4}), 1).shape(), Shape{0});
  EXPECT_EQ(sum(zeros({2, 4}), Axes{}).shape(), (Shape{2, 4}));
  EXPECT_EQ(sum(zeros({2, 4}), {0, 1}, true).shape(), (Shape{1, 1}));
}

TEST(Math, ASharedSubexpressionIsComputedOnce) {
  const Tensor x = zeros({3000, 300});
  Tensor y = exp(x);
  for (int i = 0; i < 12; ++i) y = y * y + y;
  EXPECT_EQ(mentions(y, ", exp"), 1);
  EXPECT_EQ(mentions(y, ", multiply"), 12);
  const Tensor e = exp(x);
  EXPECT_EQ(mentions(e + e.flip({0}) + e.flip({1}), ", exp"), 1);
  EXPECT_EQ(mentions(e / sum(e, 1, true), ", exp"), 1);
  EXPECT_THAT(explain(x + exp(x[0].flip({0}))), HasSubstr("writes 2.3 KiB to scratch"));
}

TEST(Math, SlicesOfOneViewShareItsScratchMemory) {
  const Tensor view =
      zeros({33, 129, 1000}, uint8).expand({3, 33, 129, 1000}).reshape({3, 1000, 33, 129});
  EXPECT_LE(mentions(stack(unstack(view, 3)), "to scratch"), 1);
}

TEST(Math, APartOfAnExpressionComputesOnlyThatPart) {
  const Tensor huge = counting({1 << 20}).expand({1 << 20, 1 << 20});
  const Tensor rows = sum(huge + huge.transpose(), 1);
  EXPECT_EQ(rows.at<Index>({3}), (Index{1} << 39) - (1 << 19) + 3 * (1 << 20));
  Tensor steps = ones({1}, int64).expand({Index{1} << 40});
  for (int i = 0; i < 25; ++i) steps = steps[Slice{.start = 1}] + steps[Slice{.stop = -1}];
  EXPECT_EQ(steps.at<Index>({5}), 1 << 25);
}

TEST(Math, AWriteKeepsAReductionRatherThanWhatItReads) {
  const Tensor a = ones({1000});
  const Tensor energy = sum(a * a);
  a.set({0}, 5);
  EXPECT_FALSE(energy.is_pending());
  EXPECT_EQ(energy.item<double>(), 1000);
}

TEST(Math, ReadingElementsDoesNotRepeatTheReductionUnderThem) {
  const Tensor a = ones({1000000});
  const Tensor total = sum(a);
  const Tensor shares = a / total;
  for (const Index i : {3, 4}) EXPECT_EQ(shares.at<double>({i}), 1e-6);
  EXPECT_FALSE(total.is_pending());
  EXPECT_TRUE(shares.is_pending());
}

TEST(Math, AnyNumberOfOperandsWillDo) {
  std::vector<Tensor> terms;
  terms.reserve(256);
  for (Index i = 0; i < 256; ++i) terms.push_back(full({3000}, i));
  for (std::size_t half = 128; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) terms[i] = terms[i] + terms[i + half];
  }
  EXPECT_EQ(values(terms[0]), Cells(3000, 255 * 128));
}

TEST(Math, ArithmeticAroundAGatherIsRight) {
  const Shape shape(13, 2);
  const auto rolled = [&](const auto& x) {
    return x.roll(Indices(13, 1), AxesOrAll().of_rank(13));
  };
  Cells expected = rolled(Oracle::numbered(shape)).cells();
  for (Index& cell : expected) cell = 2 * (cell + 1);
  const Tensor result = rolled(counting(shape) + 1) * 2;
  EXPECT_EQ(values(result), expected);
  EXPECT_EQ(sum(result).item<Index>(), 8192 * 8193);
}

TEST(Math, NoResultDependsOnTheNumberOfThreads) {
  const Tensor x = sin(arange(3000000, float32)).copy().reshape({1000, 1000, 3});
  const auto results = [&](int threads) {
    set_num_threads(threads);
    return concat({sum(x).reshape({1}), sum(x, {0, 1}), var(x, 0)[0],
                   cumulative_sum(x.reshape({-1}))[Slice{.step = 9999}]})
        .to_vector<float>();
  };
  const std::vector<float> alone = results(1);
  EXPECT_EQ(results(2), alone);
  EXPECT_EQ(results(7), alone);
}

}  // namespace
}  // namespace plica::testing
