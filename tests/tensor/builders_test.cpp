#include <array>

#include "support/checks.h"

namespace plica::testing {
namespace {

TEST(Builders, FillEveryTypeInBothOrders) {
  for (const DType dtype : kDTypes) {
    EXPECT_EQ(values(zeros({20, 30}, dtype)), Cells(600, 0)) << name(dtype);
    const Tensor one = ones({20, 30}, dtype, Order::F);
    EXPECT_EQ(values(one), Cells(600, 1)) << name(dtype);
    EXPECT_EQ(one.strides(), Strides({1, 20}));
  }
  EXPECT_EQ(full({2}, 1.5F).dtype(), float32);
  EXPECT_EQ(full({}, 7).strides(), Strides{});
  EXPECT_EQ(Tensor().shape(), Shape{0});
  EXPECT_FAILS(full({2}, -1, uint8), OverflowError, "full: the value -1");
}

TEST(Builders, FromArrayCopiesInTheGivenOrder) {
  const std::array numbers = {1, 2, 3, 4, 5, 6};
  EXPECT_EQ(values(from_array(numbers, {2, 3}, Order::F)), Cells({1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(from_array(std::vector{true, false}, {2}).dtype(), bool_);
  EXPECT_FAILS(from_array(numbers, {-2, -3}), ValueError, "negative size");
  EXPECT_FAILS(from_array(numbers, {5}), ValueError, "5 elements, but there are 6 values");
}

TEST(Builders, FromMemorySharesAndHoldsItsOwner) {
  auto owner = std::make_shared<std::vector<int>>(std::vector{0, 1, 2, 3, 4, 5});
  const std::weak_ptr<void> alive = owner;
  Tensor view = from_memory(&owner->back(), int32, {2, 2}, {-3, -1}, owner)[1];
  view.set({0}, 9);
  EXPECT_EQ((*owner)[2], 9);
  owner.reset();
  EXPECT_EQ(values(view), Cells({9, 1}));
  view = Tensor();
  EXPECT_TRUE(alive.expired());

  int cell = 0;
  EXPECT_FAILS(from_memory(static_cast<void*>(nullptr), int32, {1}), ValueError, "null");
  EXPECT_FAILS(from_memory(&cell, int32, {2}, {1, 1}), ValueError, "one per axis");
  EXPECT_FAILS(from_memory(&cell, int32, {2}, {Index{1} << 62}), OverflowError, "from_memory");
}

TEST(Builders, AsarraySharesOrTakesOver) {
  std::vector<float> numbers = {1, 2};
  asarray(numbers).assign(5);
  EXPECT_EQ(numbers[1], 5);
  EXPECT_FALSE(asarray(std::as_const(numbers)).is_writable());
  const float* const address = numbers.data();
  EXPECT_EQ(asarray(std::move(numbers)).data<float>(), address);
}

TEST(Builders, LikeKeepsTypeAndOrder) {
  const Tensor model = zeros({2, 3}, int16, Order::F);
  EXPECT_EQ(ones_like(model).strides(), Strides({1, 2}));
  EXPECT_EQ(ones_like(model).dtype(), int16);
  EXPECT_EQ(empty_like(model, {.shape = Shape{4, 5}}).strides(), Strides({1, 4}));
  EXPECT_EQ(zeros_like(model, {.dtype = uint8, .order = Order::C}).strides(), Strides({3, 1}));

  const Tensor distinct = zeros_like(counting({3}).expand({2, 3}));
  distinct.assign(counting({2, 3}));
  EXPECT_EQ(values(distinct), Cells({0, 1, 2, 3, 4, 5}));

  const Tensor gapped = full_like(model, 7, {.strides = Strides{-1000, 2}});
  EXPECT_EQ(gapped.strides(), Strides({-1000, 2}));
  EXPECT_EQ(values(gapped), Cells(6, 7));
}

TEST(Builders, SequencesMatchNumPy) {
  EXPECT_EQ(values(arange(3)), Cells({0, 1, 2}));
  EXPECT_EQ(values(arange(5, -2, -3)), Cells({5, 2, -1}));
  EXPECT_EQ(arange(5, 2).size(), 0);
  EXPECT_EQ(values(arange(20000, int32)), Oracle::numbered({20000}).cells());
  EXPECT_EQ(arange(0, 1, 0.25).to_vector<double>(), std::vector({0.0, 0.25, 0.5, 0.75}));
  EXPECT_EQ(linspace(0, 1, 3).to_vector<double>(), std::vector({0.0, 0.5, 1.0}));
  EXPECT_EQ(linspace(0, 1, 2, false).to_vector<double>(), std::vector({0.0, 0.5}));
  EXPECT_EQ(linspace(2, 9, 1).item<double>(), 2);
  EXPECT_EQ(values(eye(2, 3, 1)), Cells({0, 1, 0, 0, 0, 1}));
  EXPECT_EQ(values(eye(2, {}, 5)), Cells(4, 0));
  EXPECT_FAILS(arange(0, 1, 0), ValueError, "step is 0");
  EXPECT_FAILS(arange(1e300), OverflowError, "arange");
  EXPECT_FAILS(arange(300, uint8), OverflowError, "arange: the value 299");
  EXPECT_FAILS(linspace(0, 1, -1), ValueError, "count is -1");
}

TEST(Predicates, ComeFromTheStrides) {
  const Tensor matrix = zeros({4, 6});
  EXPECT_TRUE(matrix.is_matrix() && !matrix.is_square_matrix() && matrix[0].is_vector());
  EXPECT_TRUE(matrix.is_row_major_contiguous() && !matrix.is_col_major());
  const Tensor transposed = matrix.permute({1, 0});
  EXPECT_TRUE(transposed.is_col_major_contiguous() && transposed.is_contiguous());
  EXPECT_FALSE(transposed.is_row_major());
  const Tensor gapped = matrix[{Slice{.step = -1}, newaxis, Slice{.step = 2}}];
  EXPECT_TRUE(gapped.is_row_major() && !gapped.is_contiguous());
  const Tensor stacked = transposed.reshape({-1});
  EXPECT_FALSE(stacked.strides() || stacked.is_row_major() || stacked.is_contiguous());
  EXPECT_FALSE(matrix.roll({1}).strides());
}

TEST(Pointers, AreTypedAlignedAndStrided) {
  const Tensor matrix = counting({2, 3}, int32);
  EXPECT_EQ(*matrix.flip({0}).data<int>(), 3);
  matrix[1].mutable_data<int>()[1] = 40;
  EXPECT_EQ(matrix.at<int>({-1, 1}), 40);
  EXPECT_FAILS(matrix.data<float>(), TypeError, "holds int32, not float32");
  EXPECT_FAILS(matrix.permute({1, 0}).reshape({6}).data<int>(), ValueError, "contiguous()");
  EXPECT_FAILS(matrix.expand({2, 2, 3}).mutable_data<int>(), ValueError, "share a position");
  alignas(4) char bytes[8] = {};
  EXPECT_FAILS(from_memory(bytes + 1, int32, {1}).data<int>(), ValueError, "not aligned");
}

TEST(Printing, LooksLikeNumPy) {
  EXPECT_EQ(to_string(counting({2, 2, 3})),
            "[[[ 0  1  2]\n  [ 3  4  5]]\n\n [[ 6  7  8]\n  [ 9 10 11]]]");
  EXPECT_EQ(to_string(from_array({0.1F, -2.5F, 3.0F}, {3})), "[ 0.1 -2.5  3. ]");
  EXPECT_EQ(to_string(from_array({1.0 / 3, std::nan("")}, {2})), "[0.33333333        nan]");
  EXPECT_EQ(to_string(from_array({1e-5, 1.25}, {2})), "[1.00e-05 1.25e+00]");
  EXPECT_EQ(to_string(from_array({true, false}, {2})), "[ True False]");
  EXPECT_EQ(to_string(from_array<std::complex<float>>({{1, -2}, {0.5, 1.25}}, {2})),
            "[1. -2.j   0.5+1.25j]");
  EXPECT_EQ(to_string(full({1}, 0.1, float16)), "[0.1]");
  EXPECT_EQ(to_string(full({}, 7)), "7");
  EXPECT_EQ(to_string(zeros({0, 2})), "[]");
  EXPECT_EQ(to_string(counting({30})),
            "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n"
            " 24 25 26 27 28 29]");
}

TEST(Printing, ShowsOnlyTheCornersOfALargeTensor) {
  EXPECT_EQ(to_string(counting({7}).tile({Index{1} << 50})), "[0 1 2 ... 4 5 6]");
  EXPECT_EQ(
      to_string(counting({501, 2})),
      "[[   0    1]\n [   2    3]\n [   4    5]\n ...\n [ 996  997]\n [ 998  999]\n [1000 1001]]");
}

}  // namespace
}  // namespace plica::testing
