#include <cmath>
#include <limits>

#include "support/checks.h"

namespace plica::testing {
namespace {

static_assert(dtype_of<long long> == int64 && dtype_of<const unsigned char> == uint8);
static_assert(dtype_of<bool> == bool_ && !Element<long double> && !Element<void*>);

TEST(DType, NamesRoundTrip) {
  for (const DType dtype : kDTypes) EXPECT_EQ(parse_dtype(name(dtype)), dtype);
  EXPECT_FAILS(parse_dtype("float\n"), TypeError, "\"float\\n\"; use one of bool, int8");
}

TEST(Scalar, RefusesValuesThatAnIntegerCannotHold) {
  EXPECT_EQ(Scalar(255).as<std::uint8_t>(), 255);
  EXPECT_EQ(Scalar(-0.9).as<std::uint8_t>(), 0);
  EXPECT_EQ(Scalar(-0x1p63).as<Index>(), std::numeric_limits<Index>::min());
  EXPECT_EQ(Scalar(~std::uint64_t{0}).as<std::uint64_t>(), ~std::uint64_t{0});
  EXPECT_FAILS(Scalar(256).to(uint8), OverflowError,
               "256 does not fit uint8, which holds 0 to 255");
  EXPECT_FAILS(Scalar(-1).to(uint64), OverflowError, "-1");
  EXPECT_FAILS(Scalar(0x1p63).to(int64), OverflowError, "int64");
  EXPECT_FAILS(Scalar(std::nan("")).to(int32), OverflowError, "nan");
  EXPECT_FAILS(Scalar(std::complex<float>(1, 2)).to(float32), TypeError, "(1+2j)");
}

// Between each two neighbouring values, the midpoint goes to the even one and its neighbours to the
// nearer one.
template <class T>
void expect_round_to_nearest_even(unsigned largest_finite, float largest) {
  const auto value_of = [](unsigned bits) {
    T value;
    value.bits = static_cast<decltype(value.bits)>(bits);
    return static_cast<float>(value);
  };
  const unsigned sign = 1U << (8 * sizeof(T) - 1);
  EXPECT_EQ(value_of(largest_finite), largest);
  for (unsigned bits = 0; bits < largest_finite; ++bits) {
    const float low = value_of(bits);
    const float high = value_of(bits + 1);
    const float middle = low + (high - low) / 2;
    ASSERT_LT(low, high);
    ASSERT_EQ(T(low).bits, bits);
    ASSERT_EQ(T(-low).bits, bits | sign);
    ASSERT_EQ(T(middle).bits, bits + bits % 2);
    ASSERT_EQ(T(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(T(std::nextafter(middle, high)).bits, bits + 1);
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(T(std::nanf("")))));
  EXPECT_FALSE(std::isfinite(static_cast<float>(T(largest * 2))));
}

TEST(SmallFloat, RoundsToNearestEven) {
  expect_round_to_nearest_even<Float16>(0x7BFF, 65504);
  expect_round_to_nearest_even<BFloat16>(0x7F7F, 0x1.FEp127F);
  expect_round_to_nearest_even<Float8E4M3FN>(0x7E, 448);
  expect_round_to_nearest_even<Float8E5M2>(0x7B, 57344);
  EXPECT_EQ(Float16(0x1p-24F).bits, 1);
  EXPECT_EQ(Float8E4M3FN(0x1p-9F).bits, 1);
}

TEST(SmallFloat, Float64IsRoundedToFloat16Once) {
  EXPECT_EQ(Scalar(1 + 0x1p-11 + 0x1p-40).as<Float16>().bits, 0x3C01);
  EXPECT_EQ(Scalar(1e300).as<Float16>().bits, 0x7C00);
}

TEST(SmallVector, KeepsItsValuesAcrossTheInlineLimit) {
  Shape shape;
  std::vector<int> model;
  for (int i = 0; i < 20; ++i) {
    shape.insert(shape.begin() + i / 2, i);
    model.insert(model.begin() + i / 2, i);
    Shape copy = shape;
    Shape moved = {1, 2, 3, 4, 5, 6, 7};
    moved = std::move(copy);
    EXPECT_EQ(moved, Shape(model));
  }
  shape.erase(shape.begin() + 3);
  model.erase(model.begin() + 3);
  EXPECT_EQ(shape, Shape(model));
}

}  // namespace
}  // namespace plica::testing
