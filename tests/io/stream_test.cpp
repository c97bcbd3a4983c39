// Saving in blocks, with so little memory that small tensors take the paths of huge ones.
#include <fmt/format.h>

#include "support/chains.h"
#include "support/checks.h"
#include "support/folder.h"

namespace plica::testing {
namespace {

constexpr Index kLeastMemory = 65536;
constexpr Index kSizes[] = {1, 2, 3, 7, 16, 33, 100, 257, 1031};

class Stream : public InFolder {
 protected:
  Tensor opened(const Tensor& tensor, Order order = Order::C) {
    const std::string path = folder / fmt::format("in{}.npy", inputs_++ % 4);
    save(path, tensor, {.order = order});
    return open(path);
  }

  // A file is written in any order, and the member of an npz file from first to last.
  Tensor saved(const Tensor& tensor, bool in_order, Order order = Order::C) const {
    Index last = 0;
    const Index bytes = tensor.size() * itemsize(tensor.dtype());
    const SaveOptions options{
        .order = order, .memory = kLeastMemory, .progress = [&](Index done, Index total) {
          EXPECT_GE(done, std::exchange(last, done));
          EXPECT_EQ(total, bytes);
        }};
    const std::string path = folder / (in_order ? "out.npz" : "out.npy");
    in_order ? save(path, Archive{{"", tensor}}, options) : save(path, tensor, options);
    EXPECT_EQ(last, bytes);
    return load_archive(path)[""];
  }

  void expect_saved(const Tensor& tensor) const {
    const Cells expected = values(tensor.copy());
    for (const bool in_order : {false, true})
      EXPECT_TRUE(values(saved(tensor, in_order)) == expected) << explain(tensor);
  }

 private:
  int inputs_ = 0;
};

TEST_F(Stream, AChainOfAnyLengthStaysOutOfMemory) {
  const Tensor source = counting({500, 1000});
  Tensor x = opened(source).transpose();
  for (int i = 0; i < 400; ++i) x = x + 1;
  EXPECT_THAT(explain(x), ::testing::Not(HasSubstr("memory of")));
  EXPECT_TRUE(values(saved(x, true)) == values(source.transpose() + 400));
}

TEST_F(Stream, RandomChainsMatchTheOracle) {
  for (int seed = 0; seed < seeds(200) && !HasFailure(); ++seed) {
    Random random(seed);
    const Shape shape = random.shape(4, kSizes, 40000);
    const Chain chain(random, Oracle::numbered(shape), Moves::kTensor, 5, 60000);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, chain.text));
    const auto order = [&] { return random.one_in(3) ? Order::F : Order::C; };
    const Tensor source = counting(shape, random.pick(std::vector{int32, int64, complex128}));
    Tensor tensor = chain.apply(random.one_in(4) ? source : opened(source, order()));
    if (random.one_in(3)) tensor = tensor.astype(float32);
    Cells expected = chain.oracle.cells();
    for (Index& cell : expected) cell = std::abs(cell);
    const Tensor result = saved(tensor, random.one_in(2), order());
    EXPECT_EQ(result.shape(), chain.oracle.shape);
    EXPECT_TRUE(values(result) == expected);
  }
}

TEST_F(Stream, ExpressionsOfSeveralFilesAreSaved) {
  const Tensor a = opened(counting({300, 211}));
  const Tensor b = opened(counting({211, 300}, int32));
  expect_saved(a + b.transpose() * a[0]);
  expect_saved(stack({a, b.transpose(), a.flip({0})}, -1));
  expect_saved(a.transpose().reshape({300, 211}).transpose());
  expect_saved(a.transpose().reshape({-1})[Slice{.step = 7}]);
  expect_saved(a.astype(int8).window(1, 9, 2));
  expect_saved(arange(0, 70000) * 3);
}

TEST_F(Stream, ReductionsScansAndTakesAreSaved) {
  const Tensor a = opened(counting({20, 3000, 3}));
  for (const Axes& axes : {Axes{0}, Axes{1}, Axes{2}, Axes{0, 2}, Axes{0, 1, 2}}) {
    expect_saved(sum(a, axes));
    expect_saved(a - max(a.pad({{1, 1}, {0, 0}, {0, 0}}), axes, true)[Slice{0, 1}]);
  }
  expect_saved(argmin(a % 7, 1));
  expect_saved(cumulative_sum(a, 1).transpose());
  expect_saved(take(a, arange(0, 20).flip({0}), 0) + 1);
}

TEST_F(Stream, ProgressIsReportedWhileALargeBlockIsPacked) {
  Index last = 0;
  const auto check = [&](Index done, Index /*total*/) {
    EXPECT_LE(done - std::exchange(last, done), 1 << 20);
  };
  save(folder / "a.npz", Archive{{"a", zeros({1000, 1000}).transpose()}}, {.progress = check});
  EXPECT_EQ(last, 8000000);
}

TEST_F(Stream, AGatherIsSavedInPieces) {
  Axes axes;
  for (Index axis = 0; axis < 15; ++axis) axes.push_back(axis);
  expect_saved(opened(counting(Shape(15, 2))).roll(Indices(15, 1), axes));
  const Tensor huge =
      opened(counting({4096})).expand({1 << 20, 4096}).transpose().reshape({1 << 20, 4096});
  const Tensor sparse = huge.transpose().reshape({-1})[Slice{.step = 400543}];
  ASSERT_THAT(explain(sparse), HasSubstr("gather"));
  expect_saved(sparse);
}

}  // namespace
}  // namespace plica::testing
