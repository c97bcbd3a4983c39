// What fuses into products and resizes.
#include "support/checks.h"
#include "support/planned.h"

namespace plica::testing {
namespace {

const plan::Call& only_call(const Planned& planned) {
  EXPECT_EQ(planned.passes(), 1);
  return std::get<plan::Call>(planned.plan().passes.back().work);
}

TEST(Calls, ALayerWithCastsBiasAndActivationIsOnePass) {
  const Tensor x = counting({4, 60, 80}, float16);
  const Tensor weights = counting({90, 80}, int8);
  const Tensor layer =
      tanh(matmul(x * 2, weights.astype(float16).transpose()) + counting({90}, float16));
  const Planned planned(layer.permute({0, 2, 1}));
  const plan::Call& call = only_call(planned);
  EXPECT_FALSE(call.operands[0].steps.empty());
  EXPECT_EQ(call.epilogue.reads.size(), 2);
}

TEST(Calls, AConvolutionReadsItsWindowsWhereTheyLie) {
  const Tensor windows = counting({2, 8, 30, 30}, float32).window(2, 3).window(3, 3);
  const Planned planned(einsum("nchwij,ocij->nohw", {windows, counting({16, 8, 3, 3}, float32)}));
  EXPECT_TRUE(only_call(planned).operands[0].steps.empty());
}

TEST(Calls, APaddedOperandIsStoredOnceAndNotAsWindows) {
  const Tensor image = counting({2, 8, 30, 30}, float32).pad({{0, 0}, {0, 0}, {1, 1}, {1, 1}});
  const Planned planned(einsum(
      "nchwij,ocij->nohw", {image.window(2, 3).window(3, 3), counting({16, 8, 3, 3}, float32)}));
  ASSERT_EQ(planned.passes(), 2);
  EXPECT_EQ(planned.plan().passes[0].size, image.size());
}

TEST(Calls, AProductThatIsReadTwiceIsComputedOnce) {
  const Tensor a = counting({100, 100}, float32);
  const Tensor square = matmul(a, a);
  EXPECT_EQ(Planned(square + square.transpose()).count<plan::Call>(), 1);
}

TEST(Calls, ThreeOperandsAreMultipliedInTheCheapOrder) {
  const Tensor a = counting({300, 300}, float64);
  const Planned planned(einsum("ij,jk,k->i", {a, a, counting({300}, float64)}));
  for (const plan::Pass& pass : planned.plan().passes) EXPECT_EQ(pass.size, 300);
}

TEST(Calls, CroppingResizingAndNormalisingAreOnePass) {
  const Tensor frames = counting({2, 120, 160, 3}, uint8);
  const Tensor crop = frames[{Slice{}, Slice{10, 110}, Slice{20, 140}}].flip({2});
  const Tensor small = resize(crop, {64, 64}, {1, 2}).astype(float32);
  const Planned planned(((small - counting({3}, float32)) / 58).permute({0, 3, 1, 2}));
  EXPECT_FALSE(only_call(planned).epilogue.steps.empty());
}

}  // namespace
}  // namespace plica::testing
