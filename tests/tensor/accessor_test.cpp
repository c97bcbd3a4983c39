// What makes tensors comfortable in C++.
#include <algorithm>
#include <numeric>
#include <sstream>
#include <stdexcept>

#include "support/checks.h"

namespace plica::testing {
namespace {

static_assert(std::ranges::forward_range<Accessor<const float, 2>>);
static_assert(std::ranges::input_range<Tensor>);

TEST(Accessors, ReadAndWriteAViewByIndex) {
  const Tensor t = counting({2, 3}, int32);
  const Tensor earlier = t * 1;
  const auto flipped = t.transpose().flip({0}).accessor<int, 2>();
  EXPECT_EQ(flipped(0, 1), 5);
  flipped(2, 0) = 9;
  const Tensor between = t + 0;
  flipped(2, 0) = 8;
  EXPECT_EQ(values(t), (Cells{8, 1, 2, 3, 4, 5}));
  EXPECT_EQ(earlier.at<int>({0, 0}), 0);
  EXPECT_EQ(between.at<int>({0, 0}), 9);
}

TEST(Accessors, GoThroughAnyTensorInRowMajorOrder) {
  const Tensor stacked = counting({2, 3}).transpose().reshape({2, 3});
  for (const Tensor& t :
       {counting({3, 2}).transpose(), stacked, stacked.roll({1}), counting({0, 3})}) {
    const auto elements = t.accessor<const Index, 2>();
    EXPECT_EQ(Cells(elements.begin(), elements.end()), values(t));
  }
  EXPECT_EQ((full({}, 7, int64).accessor<const Index, 0>()()), 7);
}

TEST(Accessors, RefuseWhatTheyCannotReach) {
  const Tensor t = counting({2, 3});
  EXPECT_FAILS((t.accessor<float, 2>()), TypeError, "holds int64");
  EXPECT_FAILS((t.accessor<Index, 1>()), ValueError, "ask for 2");
  EXPECT_FAILS((t.expand({2, 2, 3}).accessor<Index, 3>()), ValueError, "not writable");
  EXPECT_FAILS((t.transpose().reshape({6}).accessor<Index, 1>()), ValueError, "not writable");
}

TEST(Comforts, ALoopGoesThroughRowsAndAShapeUnpacks) {
  const Tensor t = counting({3, 2});
  for (const Tensor row : t) row += row.sum();
  EXPECT_EQ(values(t), (Cells{1, 2, 7, 8, 13, 14}));
  const auto [rows, columns] = t.shape<2>();
  EXPECT_EQ(rows * 10 + columns, 32);
  EXPECT_FAILS(t.shape<3>(), ValueError, "does not have 3 axes");
  EXPECT_EQ(values(t.max(0)), (Cells{13, 14}));
  EXPECT_EQ(t.std(1, true).shape(), (Shape{3, 1}));
}

TEST(Comforts, AFunctionOfOnesOwnRunsOnBroadcastOperands) {
  const Tensor numbers = counting({300, 101});
  const Tensor divisors =
      map([](int a, const int& b) { return std::gcd(a, b); }, numbers.transpose(), full({1}, 12));
  EXPECT_EQ(divisors.dtype(), int32);
  EXPECT_EQ(divisors.at<int>({100, 2}), 2);
  EXPECT_EQ(divisors.sum().item<Index>(), 40 * 300 * 101 / 12);
  EXPECT_EQ(values(map(+[](double x) { return x > 1; }, counting({3}))), (Cells{0, 0, 1}));
  const auto picky = [](Index x) { return x == 30000 ? throw std::domain_error("no") : x; };
  EXPECT_FAILS(map(picky, numbers), std::domain_error, "no");
}

TEST(Comforts, MasksAndIndicesReadAndWrite) {
  const Tensor t = counting({2, 3});
  EXPECT_EQ(values(t[t > 3]), (Cells{4, 5}));
  EXPECT_EQ(values(t[{1, t[0] != 1}]), (Cells{3, 5}));
  scatter(t, {t > 3}, 0);
  scatter_add(t, {Slice{}, from_array({2, 2}, {2})}, 10);
  EXPECT_EQ(values(t), (Cells{0, 1, 22, 3, 0, 20}));
}

TEST(Comforts, ShapesAndTypesPrint) {
  std::ostringstream text;
  text << Shape{2, 3} << ' ' << float32 << ' ' << Device() << ' ' << Scalar(2.5);
  EXPECT_EQ(text.str(), "(2, 3) float32 cpu 2.5");
}

TEST(Comforts, BoolsSayWhichAxesAreFlipped) {
  EXPECT_EQ(values(counting({2, 2}).flip({true, false})), (Cells{2, 3, 0, 1}));
  EXPECT_EQ(View({2, 3}).flip({true, false}), View({2, 3}).flip({0}));
  EXPECT_EQ(Layout({2, 3}).flip({false, true}), Layout({2, 3}).flip({1}));
  EXPECT_FAILS(View({2, 3}).flip({true}), ValueError, "bools");
}

}  // namespace
}  // namespace plica::testing
