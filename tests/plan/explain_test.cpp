// What `explain` tells users, which includes the kernels and tiles that a back end chose.
#include "support/checks.h"

namespace plica::testing {
namespace {

TEST(Explain, ShowsViewsBoxesKernelAndBytes) {
  const std::string text = explain(zeros({64, 128}, float32).permute({1, 0}));
  EXPECT_THAT(text, HasSubstr("view (128, 64):(1, 128)"));
  EXPECT_THAT(text, HasSubstr("box (128, 64) to (64, 1) from input 1 (1, 128)"));
  EXPECT_THAT(text, HasSubstr("kernel: transpose"));
  EXPECT_THAT(text, HasSubstr("reads 32.0 KiB, writes 32.0 KiB"));
  EXPECT_THAT(explain(zeros({2, 2})), HasSubstr("plan: none"));
  EXPECT_THAT(explain(zeros({64, 128}, float32, Order::F), Order::F), HasSubstr("kernel: rows"));
}

TEST(Explain, NeedsNoMemoryForTheResult) {
  EXPECT_THAT(explain(zeros({1}).expand({Index{1} << 50})), HasSubstr("writes 8.0 PiB"));
}

TEST(Explain, ShowsThatPlanesAreInterleavedTogether) {
  const Tensor plane = zeros({100, 100}, uint8);
  EXPECT_THAT(explain(stack({plane, plane, plane}, -1)), HasSubstr(" interleave of 1 B elements"));
  EXPECT_THAT(explain(stack(std::vector(300, plane), -1)),
              HasSubstr("from the packing buffer, transpose"));
}

// Threads take equal shares of the tiles, so with four tiles each none has a quarter more to do.
TEST(Explain, ShowsThatManyThreadsShareTheWorkOfAShortOuterAxis) {
  set_num_threads(64);
  for (const Axes& axes : {Axes{0, 1, 2}, Axes{0, 2, 1}, Axes{1, 0, 2}, Axes{2, 1, 0}}) {
    const std::string text = explain(empty({2, 3, 1 << 22}, float32).permute(axes));
    EXPECT_THAT(text, HasSubstr("on 64 threads"));
    const std::size_t count = text.rfind(' ', text.find(" tiles of") - 1);
    EXPECT_GE(std::stoi(text.substr(count)), 4 * 64) << text;
  }
  set_num_threads(2);
}

TEST(Explain, ShowsWhatIsKeptAndWhy) {
  const Tensor x = counting({100, 1000}, float32);
  const Tensor middle = mean(x, 0);
  const std::string both = explain({x - middle, x + middle});
  EXPECT_THAT(both, HasSubstr("from subtract, kept because it is asked for"));
  EXPECT_THAT(both, HasSubstr("from add, kept because it is asked for"));
  (x - middle).copy();
  EXPECT_THAT(explain(x + middle), HasSubstr("kept because it is being computed again"));
  EXPECT_TRUE(middle.is_pending());
}

}  // namespace
}  // namespace plica::testing
