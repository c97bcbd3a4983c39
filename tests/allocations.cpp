#include <gtest/gtest.h>
#include <plica/plica.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <new>

#include "runtime/execute.h"
#include "runtime/host_memory.h"
#include "runtime/threads.h"
#include "schedule/recent.h"
#include "support/folder.h"
#include "support/tunings.h"

namespace {

std::atomic<plica::Index> allocations = 0;
std::atomic<plica::Index> allocated_bytes = 0;
std::atomic<plica::Index> live = 0;
// The number of the allocation that is to fail.
std::atomic<plica::Index> failing = -1;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (allocations++ == failing) return nullptr;
  allocated_bytes += static_cast<plica::Index>(bytes);
  ++live;
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  live -= memory != nullptr ? 1 : 0;
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  operator delete(memory);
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

TEST(Allocations, ASmallCallMakesOnlyThoseOfItsResult) {
  const Tensor x = ones({32, 32}, float32);
  const std::function<Tensor()> calls[] = {[&] { return x + x; }, [&] { return exp(x); },
                                           [&] { return sum(x, 1); },
                                           [&] { return cumulative_sum(x, 0); }};
  for (const auto& call : calls) {
    call();
    const Index before = allocations;
    EXPECT_FALSE(call().is_pending());
    EXPECT_LE(allocations - before, 3);  // Its handle, its source, and the owner of its memory.
  }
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
  // The pool has the threads' scratch memory, but no copy.
  EXPECT_LT(host_pool().idle_bytes(), t.size() * itemsize(float64));
  EXPECT_EQ(t.at<double>({999, 0}), 6);
}

class Failing : public testing::InFolder {
 protected:
  // Fails each allocation of `work` in turn. It must then throw, or else give its usual answer.
  void fail_each_allocation(const std::function<Index()>& work) const {
    const auto forget = [] {
      forget_executables();
      schedule::forget_recent();
      empty_pool();
    };
    const testing::ScopedTuning tuning(testing::ScopedTuning::miniature());
    // Each thread keeps a list of buffers from its first one on.
    std::latch all(num_threads());
    parallel_for(num_threads(), [&](Index) {
      allocate_host(4096);
      all.arrive_and_wait();
    });
    const Index answer = work();
    forget();
    const Index descriptors = open_files();
    const Index blocks = live;
    Index errors = 0;
    for (Index nth = 0; !HasFailure(); ++nth) {
      Index got = answer;
      failing = allocations + nth;
      try {
        got = work();
      } catch (const std::bad_alloc&) {
        ++errors;
      } catch (const MemoryError&) {
        ++errors;
      }
      const bool was_reached = failing.exchange(-1) < allocations;
      forget();
      EXPECT_EQ(got, answer) << "allocation " << nth;
      EXPECT_LE(live, blocks) << "allocation " << nth;
      if (!was_reached) break;
    }
    EXPECT_GT(errors, 10);
    EXPECT_EQ(open_files(), descriptors);
    EXPECT_EQ(work(), answer);
  }

  static Index open_files() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  }
  static Index digest(const Tensor& x) {
    return sum(x.reshape({-1}) * arange(x.size())).item<Index>();
  }

  const Tensor source = arange(40 * 63).reshape({40, 63}).copy();
};

TEST_F(Failing, ViewsAndJoins) {
  fail_each_allocation([&] {
    const Tensor padded = source.transpose().pad({{1, 0}, {0, 0}}, PadMode::Reflect);
    return digest(stack({padded, padded.roll({3}, {1})}, 1).copy()) + empty({1 << 17}).size();
  });
}

TEST_F(Failing, ArithmeticReductionsScansAndTakes) {
  fail_each_allocation([&] {
    return digest(take(cumulative_sum(source - max(source, 1, true), 0), arange(3), 1)) +
           std::ssize(to_string(source[0] / 2));
  });
}

TEST_F(Failing, WritesKeepWhatPendingReadersSee) {
  fail_each_allocation([&] {
    const Tensor x = source.copy();
    const Tensor small = x[0] + 1;
    const Tensor large = x.tile({3, 1});
    try {
      x.assign(x.flip({0}));
    } catch (const std::bad_alloc&) {
      x.assign(0);
    }
    return digest(small) + digest(large);
  });
}

TEST_F(Failing, Transforms) {
  fail_each_allocation([&] {
    const Transform split("(a p) b -> p b a", {{"p", 4}});
    return std::ssize(explain(split.then(split.inverse()))) + std::ssize(to_svg(source[0]));
  });
}

TEST_F(Failing, Files) {
  for (const char* const name : {"a.npz", "a.safetensors.index.json"}) {
    fail_each_allocation([&, path = (folder / name).string()] {
      save(path, Archive{{"x", source.transpose()}}, {.memory = 1 << 16});
      return load_archive(path)["x"].at<Index>({5, 7});
    });
  }
  EXPECT_EQ(files(), 3);
}

}  // namespace
}  // namespace plica
