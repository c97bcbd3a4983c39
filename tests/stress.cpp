// Load from many threads, and for a long time. It needs no device, so ThreadSanitizer can run it.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <plica/plica.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <future>
#include <iostream>
#include <thread>
#include <vector>

#include "graph/lock.h"
#include "graph/source.h"
#include "runtime/execute.h"
#include "support/checks.h"
#include "support/folder.h"
#include "support/model.h"
#include "support/tunings.h"

namespace plica::testing {
namespace {

constexpr int kThreads = 8;

// Each thread does `rounds` rounds, with a seed of its own for each.
void on_many_threads(int rounds, const std::function<void(Index thread, Random& random)>& work,
                     Index first_seed = 0) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (Index thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      for (Index round = 0; round < rounds; ++round) {
        const Index seed = first_seed + round * kThreads + thread;
        Random random(seed);
        ASSERT_NO_THROW(work(thread, random)) << "seed " << seed;
      }
    });
  }
}

Index total(const Tensor& tensor) { return sum(tensor).item<Index>(); }

class Stress : public InFolder {
 protected:
  Stress() { set_num_threads(4); }

  // Shapes, plans, patterns and files that are new each time, and now and then a buffer for the
  // pool.
  void mixed_work(Index thread, Random& random) const {
    Model model(random, {.most_elements = 2000});
    for (int step = 0; step < 12; ++step) model.step();
    model.check();
    const Index rows = random.between(1, random.one_in(10) ? 2000 : 60);
    const Tensor x = ones({rows, 2 * random.between(1, 100)}, int32);
    const Tensor y = rearrange(x, fmt::format("a{0} (b p) -> p b a{0}", rows), {{"p", 2}}).copy();
    EXPECT_EQ(total(y), x.size());
    EXPECT_THROW(y.reshape({x.size() + 1}), ValueError);
    if (!random.one_in(8)) return;
    const std::string path =
        folder / fmt::format("{}.{}", thread, random.one_in(2) ? "npz" : "safetensors");
    save(path, Archive{{"a", y.transpose()}, {"b", y + 1}}, {.memory = 1 << 21});
    EXPECT_EQ(total(load_archive(path)["b"]), 2 * x.size());
  }
};

TEST_F(Stress, ThreadsShareTheCachesAndThePool) {
  const ScopedTuning tuning(ScopedTuning::miniature());
  on_many_threads(seeds(12), [&](Index thread, Random& random) {
    mixed_work(thread, random);
    if (random.one_in(4)) forget_executables();
    if (random.one_in(4)) empty_pool();
    if (random.one_in(4)) set_num_threads(random.between(1, 4));
  });
}

TEST_F(Stress, ThreadsReadAndWriteTheSameTensors) {
  const ScopedTuning tuning(ScopedTuning::miniature());
  for (int turn = 0; turn < seeds(20); ++turn) {
    const Tensor base = ones({kThreads, 30, 40}, int64);
    const Tensor written = base.roll({1}, {2}) * 3;
    const Tensor read = (base + 1).pad({{0, 0}, {1, 1}, {0, 0}}, PadMode::Reflect);
    const Tensor released = base.copy();
    const Transform swap("a b c -> c b a");
    on_many_threads(
        4,
        [&](Index thread, Random& random) {
          if (random.one_in(2)) base[thread].assign(random.between(5, 9));
          EXPECT_EQ(total(random.one_in(4) ? read.contiguous() : swap.inverse()(swap(read))),
                    2 * read.size());
          const Tensor before = written[thread] + 0;
          written[thread] += 1;
          EXPECT_EQ(total(written[thread] - before), before.size());
          try {
            EXPECT_EQ(total(released), base.size());
          } catch (const ValueError& error) {
            EXPECT_NE(std::string(error.what()).find("released"), std::string::npos);
          }
          if (random.one_in(8)) released.release();
        },
        100 * turn);
    EXPECT_EQ(total(written), 7 * base.size());
  }
}

// Another thread's graph is locked meanwhile, so any use of that lock would never return.
TEST_F(Stress, AThreadWithTensorsOfItsOwnNeedsNoOtherThreadsLock) {
  const auto check = [] {
    alarm(60);
    const Tensor given = ones({300, 300}, int64);
    std::promise<void> taken;
    std::promise<void> locked;
    auto result = std::async(std::launch::async, [&] {
      Tensor x = given + 1;
      taken.set_value();
      locked.get_future().wait();
      for (int i = 0; i < 300; ++i) x = x.roll({1}, {0}) + given;
      x += x[0];
      return total(x);
    });
    taken.get_future().wait();
    const GraphLock lock;
    locked.set_value();
    return result.get() == 604 * given.size();
  };
  EXPECT_IN_NEW_PROCESS(check);
}

TEST_F(Stress, AWriteFindsWhatOtherThreadsHaveMadeOfTheTensor) {
  const ScopedTuning tuning(ScopedTuning::miniature());
  for (int turn = 0; turn < seeds(50); ++turn) {
    const Tensor base = ones({200}, int64);
    std::vector<Tensor> made(kThreads);
    on_many_threads(1, [&](Index thread, Random& /*random*/) { made[thread] = base + thread; });
    base.assign(0);
    for (Index thread = 0; thread < kThreads; ++thread)
      EXPECT_EQ(total(made[thread]), 200 * (thread + 1));
  }
}

Index resident_mebibytes() {
  Index pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) >> 20;
}

// `./dev soak` runs it. The caches fill in the first minutes.
TEST_F(Stress, DISABLED_TenMinutesOfMixedWorkKeepMemoryFlat) {
  std::vector<Index> peaks(10, 0);
  Index seed = 0;
  for (Index& peak : peaks) {
    using Clock = std::chrono::steady_clock;
    for (const auto end = Clock::now() + std::chrono::minutes(1);
         Clock::now() < end && !HasFailure(); seed += 50 * kThreads) {
      on_many_threads(50, [&](Index thread, Random& random) { mixed_work(thread, random); }, seed);
      empty_pool();
      peak = std::max(peak, resident_mebibytes());
    }
    std::cout << peak << " MiB after " << seed << " rounds\n" << std::flush;
  }
  EXPECT_LE(peaks.back(), peaks[4] + peaks[4] / 10);
}

}  // namespace
}  // namespace plica::testing
