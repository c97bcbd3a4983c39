#include <gtest/gtest.h>
#include <plica/plica.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "runtime/host_memory.h"

namespace {

std::atomic<plica::Index> allocations = 0;
std::atomic<plica::Index> allocated_bytes = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  allocated_bytes += static_cast<plica::Index>(bytes);
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace plica {
namespace {

TEST(Allocations, MovesOnOneViewMakeNoneUpToRankSix) {
  const Tensor tensor = zeros({2, 3, 4, 5, 6}, uint8);
  const Index before = allocations;
  const Layout layout = Layout({2, 3, 4, 5, 6})
                            .window(4, 2, 2)
                            .flip({0, 2})
                            .permute({1, 0, 2, 3, 4, 5})
                            .step({1, 1, 2, 1, 1, 1})
                            .pad({{1, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}})
                            .reshape({4, 2, 2, 1, 15, 2})
                            .expand({4, 2, 2, 3, 15, 2})
                            .shrink({{0, 3}, {0, 2}, {0, 2}, {0, 3}, {1, 9}, {0, 2}})
                            .diagonal(0, 1, 2)
                            .window(0, 2, 2);
  const Tensor view = tensor.reshape({6, -1, 6})
                          .moveaxis({0}, {2})[{Slice{.step = -2}, newaxis, 1}]
                          .expand_dims({0})
                          .squeeze();
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(layout.depth(), 1);
  EXPECT_EQ(view.shape(), Shape({10, 6}));
}

TEST(Allocations, RankSevenDoesAllocate) {
  const Index before = allocations;
  EXPECT_EQ(Layout({2, 2, 2, 2, 2, 2, 2}).flip({0}).offset(), 64);
  EXPECT_GT(allocations, before);
}

// Large buffers come from the pool and go back to it, and everything else comes from operator new.
Index working_memory(const Tensor& chain) {
  const Tensor output = empty(chain.shape(), chain.dtype());
  empty_pool();
  const Index before = allocated_bytes;
  output.assign(chain);
  return allocated_bytes - before + host_pool().idle_bytes();
}

TEST(Allocations, AChainNeedsOnlyTilesUnlessExplainReportsAnotherPass) {
  set_num_threads(2);
  const Tensor frames = zeros({8, 600, 800, 3}, uint8);
  const Tensor chain = frames.flip({2})
                           .pad({{0, 0}, {8, 8}, {8, 8}, {0, 0}}, PadMode::Reflect)
                           .roll({5}, {1})
                           .permute({0, 3, 1, 2})
                           .reshape({24, -1})
                           .astype(float32);
  EXPECT_LT(working_memory(chain), Index{4} << 20);  // The output has 46 MiB.

  const Tensor twice =
      zeros({2001, 2100}, float32).permute({1, 0}).reshape({2001, 2100}).permute({1, 0});
  EXPECT_GE(working_memory(twice), twice.size() * 4);
  EXPECT_NE(explain(twice).find("2 passes"), std::string::npos);
}

TEST(Allocations, FusedWorkNeedsNoLargeIntermediate) {
  set_num_threads(2);
  const Tensor x = zeros({40000, 32}, float32);
  const Tensor gap = x.expand_dims({1}) - zeros({64, 32}, float32);
  EXPECT_LT(working_memory(min(sum(gap * gap, -1), 1)), Index{2} << 20);
  const Tensor rows = zeros({4096, 1024}, float32);
  const Tensor e = exp(rows - max(rows, -1, true));
  EXPECT_LT(working_memory(e / sum(e, -1, true)), Index{2} << 20);
  EXPECT_LT(working_memory(e / sum(e)), Index{2} << 20);
}

TEST(Allocations, AnUpdateRunsInPlace) {
  const Tensor t = ones({1000, 1000});
  empty_pool();
  t += t;
  t.transpose() *= 3;
  EXPECT_EQ(host_pool().idle_bytes(), 0);
  EXPECT_EQ(t.at<double>({999, 0}), 6);
}

}  // namespace
}  // namespace plica
