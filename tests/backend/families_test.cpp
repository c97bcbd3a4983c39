// A sample of each family of generated kernels, with a GPU's groups and tiles. CTest also runs it
// under Oclgrind, which checks for races and for accesses out of bounds.
#include "support/targets.h"

namespace plica::testing {
namespace {

template <class Move>
void check_family(const char* kernel, DType dtype, const Shape& shape, Move move) {
  const ScopedGpuTuning tuning([] {
    gpu::Tuning small{.shaped_from = 1024, .together_from = 1024};
    small.limits.fewest_bands = 2;
    return small;
  }());
  const Tensor here = counting(shape, dtype);
  const Tensor there = move(here.to(test_device()));
  EXPECT_THAT(explain(there), HasSubstr(kernel));
  EXPECT_EQ(values(there.copy()), values(move(here))) << explain(there, Order::C, true);
}

TEST(Families, Elements) {
  check_family("elements of 2 B", int16, {7, 9},
               [](const Tensor& x) { return x.transpose().pad({{1, 2}, {0, 1}}); });
}

TEST(Families, Rows) {
  check_family("words of 16 B", float32, {6, 10, 32},
               [](const Tensor& x) { return x.permute({1, 0, 2}); });
  check_family("words of 16 B", uint8, {20, 291},
               [](const Tensor& x) { return x.flip({1}).pad({{0, 0}, {5, 8}}); });
  check_family("words of 16 B", uint8, {4099}, [](const Tensor& x) { return x.astype(float32); });
}

TEST(Families, RaggedRows) {
  const auto cropped = [](const Tensor& x) { return x[{Slice{}, Slice{.start = 3, .stop = -2}}]; };
  check_family("ragged rows in words of 16 B", uint8, {21, 106}, cropped);
  check_family("ragged rows in words of 4 B", uint8, {71, 70},
               [](const Tensor& x) { return x[{Slice{}, Slice{.stop = 19}}]; });
  check_family("rows in words of 16 B", int16, {40, 69},
               [&](const Tensor& x) { return cropped(x).flip({1}); });
  check_family("ragged rows in words of 16 B", int8, {30, 70},
               [&](const Tensor& x) { return cropped(x).astype(float32) * cropped(x)[0]; });
}

TEST(Families, BoxesThatShareAKernel) {
  const auto bordered = [](const Tensor& x) {
    return x.transpose().pad({{0, 0}, {2, 40}}, PadMode::Reflect);
  };
  check_family("in 1 launch", int32, {70, 90}, bordered);
}

TEST(Families, Bands) {
  check_family("3 bands", float32, {37, 256}, [](const Tensor& x) {
    const Tensor whole = floor(x / 3) - max(x, 1, true);
    return whole + sum(whole, 1, true);
  });
  check_family(" bands", int16, {90, 101}, [](const Tensor& x) { return x - min(x, 1, true); });
}

TEST(Families, Tiles) {
  const auto transposed = [](const Tensor& x) { return x.transpose(); };
  check_family("(64, 64) in local memory, words of 16 B to 16 B", float32, {68, 132}, transposed);
  check_family("words of 1 B to 1 B", uint8, {131, 135}, transposed);
  check_family("local memory", complex128, {33, 70}, transposed);
  check_family("local memory", int16, {80, 136},
               [](const Tensor& x) { return x.flip({0, 1}).transpose(); });
}

// Words of single bytes are too many for a work-item to hold at once.
TEST(Families, TilesInBatches) {
  const auto turned = [](const Tensor& x) { return x.permute({1, 0, 2}); };
  check_family("words of 1 B", uint8, {67, 131, 3}, turned);
  check_family("words of 1 B", uint8, {131, 67, 3},
               [&](const Tensor& x) { return turned(x.flip({0, 1, 2})); });
  check_family("words of 1 B", uint8, {7, 5, 9, 3, 7, 11},
               [](const Tensor& x) { return x.flip({1}).permute({5, 3, 1, 4, 2, 0}); });
}

TEST(Families, PackedShortAxes) {
  const auto transposed = [](const Tensor& x) { return x.transpose(); };
  check_family("words of 16 B to 4 B", uint8, {4800, 3}, transposed);
  check_family("words of 16 B to 4 B", uint8, {3, 4800}, transposed);
  check_family("local memory", uint8, {36, 48, 3},
               [](const Tensor& x) { return x.flip({1, 2}).permute({1, 0, 2}); });
  check_family("local memory", int64, Shape(12, 2),
               [](const Tensor& x) { return x.permute({5, 11, 7, 0, 9, 3, 10, 2, 1, 8, 4, 6}); });
}

TEST(Families, Arithmetic) {
  check_family("local memory", float32, {72, 72},
               [](const Tensor& x) { return x + x.transpose() * x[0]; });
  check_family("words of 16 B", int32, {40, 100},
               [](const Tensor& x) { return (x += 1) - x.flip({1}); });
}

TEST(Families, ReductionsScansAndTakes) {
  check_family("reduces", int32, {5, 2500}, [](const Tensor& x) { return sum(x, 1); });
  check_family("reduces", float32, {700, 40},
               [](const Tensor& x) { return max(x.pad({{1, 1}, {0, 0}}), 0); });
  check_family("cells of 3 by 16", uint8, {2, 320, 3},
               [](const Tensor& x) { return sum(x.astype(float32), 1); });
  check_family("cells of 2 by 2", int32, {20, 2, 30, 2},
               [](const Tensor& x) { return max(x, {1, 3}); });
  check_family("scan by", int64, {9, 40}, [](const Tensor& x) { return cumulative_sum(x, 1); });
  check_family("take of", int16, {9, 40},
               [](const Tensor& x) { return take(x, x[0][Slice{.step = -7}], 1); });
}

TEST(Families, Products) {
  const auto gram = [](const Tensor& x) { return matmul(x % 5, (x % 3).transpose()) + 1; };
  check_family("in local memory", float32, {45, 37}, gram);
  check_family("in local memory", int64, {20, 9}, gram);
  check_family("a sum for each work-item", int32, {5, 30}, gram);
}

TEST(Families, Resizes) {
  check_family("resize", uint8, {2, 9, 14, 3},
               [](const Tensor& x) { return resize(x, {13, 6}, {1, 2}, ResizeMethod::Cubic); });
}

TEST(Families, SearchesAndSorts) {
  for (const DType type : {int8, float16, uint32, float64}) {
    check_family("binary search", type, {90}, [](const Tensor& x) {
      return searchsorted(x[Slice{.start = 9, .step = 4}], 50 - x, SearchSide::Right);
    });
  }
  check_family("through the host", int32, {9, 40},
               [](const Tensor& x) { return sort(x * 7 % 11, 0).flip({1}) + x[0]; });
}

TEST(Families, Gather) {
  check_family("gather", int32, {1009}, [](const Tensor& x) {
    return x.expand({4099, 1009})
        .transpose()
        .reshape({4099, 1009})
        .transpose()
        .reshape({-1})[Slice{.step = 2003}];
  });
}

}  // namespace
}  // namespace plica::testing
