#include <fmt/core.h>

#include <algorithm>

#include "base/checked.h"
#include "support/chains.h"
#include "support/checks.h"

namespace plica::testing {
namespace {

TEST(Dim, EqualExpressionsHaveOneForm) {
  const Dim n("n");
  const Dim m("m");
  EXPECT_EQ(2 * n * 3, n * 6);
  EXPECT_EQ((n + 1) * m, n * m + m);
  EXPECT_EQ(n - n, 0);
  EXPECT_EQ(-(-n), n);
  EXPECT_EQ(n / 4 * 4, n);
  EXPECT_EQ((n * n - m * m) / (n + m), n - m);
  EXPECT_EQ(n / (m + 1) * ((m + 1) / 2), n / 2);
  EXPECT_EQ(n / 2 + n / 2, n);
  EXPECT_EQ(floor_div(4 * n + 9, 4), n + 2);
  EXPECT_EQ((n * m + 7) % m, 7 % m);
  EXPECT_EQ(min(n, m), min(m, n));
  EXPECT_EQ(max(n, n + 1), n + 1);
  EXPECT_NE(n, m);
}

TEST(Dim, PrintsAsPython) {
  const Dim n("n");
  const Dim m("m");
  EXPECT_EQ(to_string(Dims{12, n, 2 - 3 * n * m, (n + 1) / (2 * m)}),
            "(12, n, 2 - 3*m*n, (n + 1)/(2*m))");
  EXPECT_EQ(to_string(Dims{-floor_div(n, 2), 3 * (n % m), floor_div(n + 1, 2), min(n, 4)}),
            "(-(n//2), 3*(n%m), (n + 1)//2, min(n, 4))");
}

TEST(Dim, AComparisonHoldsOnlyIfTheBoundsProveIt) {
  const Dim n("n", 1, 8);
  const Dim m("m", 1);
  EXPECT_TRUE(n > 0 && n <= 8 && n * m >= m && n / 2 >= 1 && (n - 1) * (m - 1) >= 0);
  EXPECT_FALSE(n > 1 || n <= 1 || n < m || n >= m);
  EXPECT_EQ((2 * n + 1).upper_bound(), 17);
  EXPECT_EQ((n - m).lower_bound(), -Dim::kUnbounded);
}

TEST(Dim, BindingNamesTheVariableThatFails) {
  const Dim n("n", 1, 4096);
  EXPECT_EQ((n / 4 + 1).bind({{"n", 8}}), 3);
  EXPECT_EQ(floor_div(3 * n / Dim("m"), 3).bind({{"n", 7}, {"m", 3}}), 2);
  EXPECT_EQ((n * Dim("m")).substitute({{"m", 2}}), 2 * n);
  EXPECT_FAILS(n.bind({{"n", 5000}}), ValueError, "n=5000 is out of bounds; use 1 to 4096");
  EXPECT_FAILS((n / 4).bind({{"n", 6}}), ValueError, "n/4 is not whole for n=6");
  EXPECT_FAILS((n / Dim("m")).bind({{"n", 6}, {"m", 0}}), ValueError, "divides by 0 for m=0");
  EXPECT_FAILS((n % Dim("m")).bind({{"n", 6}, {"m", 0}}), ValueError, "is 0 for m=0");
  EXPECT_FAILS((n + Dim("m")).bind({{"n", 6}}), ValueError, "needs a value for m");
  EXPECT_FAILS((n * Dim("m")).bind({{"n", 6}, {"m", Index{1} << 62}}), OverflowError, "bind: ");
}

TEST(Dim, RefusesWhatHasNoMeaning) {
  EXPECT_FAILS(Dim("2n"), ValueError, "\"2n\" is no name");
  EXPECT_FAILS(Dim("n", 5, 4), ValueError, "min=5 and max=4");
  EXPECT_FAILS(Dim(3) / 2, ValueError, "not a whole number");
  EXPECT_FAILS(Dim("n") / 0, ValueError, "cannot divide n by 0");
  EXPECT_FAILS(Dim("n") % -2, ValueError, "use a positive divisor");
}

TEST(Dim, RefusesHugeExpressions) {
  const auto wide = [] {
    Dim product = 1;
    for (int i = 0; i < 64; ++i) product *= Dim(fmt::format("n{}", i)) + 1;
  };
  const auto deep = [] {
    Dim nested("n");
    for (int i = 0; i < 100; ++i) nested = floor_div(nested, Dim("m", 1));
  };
  EXPECT_FAILS(wide(), ValueError, "more than 4096 symbols");
  EXPECT_FAILS(deep(), ValueError, "more than 64 deep");
}

// An expression, and its value as plain integer arithmetic gives it.
struct Sample {
  Dim dim;
  Index value;
};

Sample combined(Random& random, const Sample& a, const Sample& b) {
  switch (random.between(0, b.value > 0 ? 8 : 4)) {
    case 0:
      return {a.dim + b.dim, a.value + b.value};
    case 1:
      return {a.dim - b.dim, a.value - b.value};
    case 2:
      return {min(a.dim, b.dim), std::min(a.value, b.value)};
    case 3:
      return {max(a.dim, b.dim), std::max(a.value, b.value)};
    case 5:
      return {floor_div(a.dim, b.dim), floor_div(a.value, b.value)};
    case 6:
      return {a.dim % b.dim, floor_mod(a.value, b.value)};
    default:
      if (b.value != 0 && a.value % b.value == 0) return {a.dim / b.dim, a.value / b.value};
      return {a.dim * b.dim, a.value * b.value};
  }
}

TEST(Dim, RandomExpressionsKeepTheirValuesAndTheirBounds) {
  for (int seed = 0; seed < seeds(1500) && !HasFailure(); ++seed) {
    Random random(seed);
    Sizes sizes;
    std::vector<Sample> samples;
    for (const char* name : {"a", "b", "c"}) {
      const Index value = random.between(-2, 8);
      const Index constant = random.between(-2, 4);
      sizes.push_back({name, value});
      samples.push_back(
          {Dim(name, random.one_in(6) ? -Dim::kUnbounded : value - random.between(0, 3),
               random.one_in(2) ? Dim::kUnbounded : value + random.between(0, 3)),
           value});
      samples.push_back({constant, constant});
    }
    for (int round = 0; round < 7; ++round) {
      const Sample a = random.one_in(2) ? samples.back() : random.pick(samples);
      const Sample b = random.pick(samples);
      SCOPED_TRACE(fmt::format("seed {}: {} and {}", seed, to_string(a.dim), to_string(b.dim)));
      EXPECT_TRUE(!(a.dim < b.dim) || a.value < b.value);
      EXPECT_TRUE(!(a.dim <= b.dim) || a.value <= b.value);
      const Sample& result = samples.emplace_back(combined(random, a, b));
      EXPECT_EQ(result.dim.bind(sizes), result.value) << result.dim;
      EXPECT_LE(result.dim.lower_bound(), result.value) << result.dim;
      EXPECT_GE(result.dim.upper_bound(), result.value) << result.dim;
    }
  }
}

}  // namespace
}  // namespace plica::testing
