// Times small calls from C++, on one thread and on all cores, each with tensors of its own.
#include <fmt/core.h>
#include <plica/plica.h>

#include <cstdlib>
#include <thread>

#include "timing.h"

namespace {

using plica::Index;
using plica::Tensor;

constexpr int kCalls = 20000;

void add_up(const Tensor& step) {
  Tensor total = step;
  for (int i = 1; i < kCalls; ++i) total = (total + step).contiguous();
  if (total.at<int>({-1}) != kCalls) std::abort();
}

void on_threads(int count, Index size) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(add_up, plica::ones({size}, plica::float32));
}

}  // namespace

int main() {
  const int cores = plica::num_threads();
  fmt::print("{:>20}{:>16}{:>16}{:>16}\n", "float32 elements", "us for a + b",
             fmt::format("on {} threads", cores), "calls a second");
  for (const Index size : {8, 1024, 8192}) {
    const std::vector<double> ms =
        plica::bench::race(15, {[&] { on_threads(1, size); }, [&] { on_threads(cores, size); }});
    fmt::print("{:20}{:16.2f}{:16.2f}{:15.2f}x\n", size, 1e3 * ms[0] / kCalls, 1e3 * ms[1] / kCalls,
               cores * ms[0] / ms[1]);
  }
}
