// Times a heat stencil that is written with `assign` beside plain loops, on one thread each.
#include <fmt/core.h>
#include <plica/plica.h>

#include <utility>
#include <vector>

#include "timing.h"

namespace {

using plica::Index;
using plica::Slice;
using plica::Tensor;

constexpr int kSteps = 20;

void step(const double* u, double* next, Index side) {
  for (Index row = 1; row < side - 1; ++row) {
    for (Index i = row * side + 1; i < (row + 1) * side - 1; ++i)
      next[i] = 0.2 * (u[i - side] + u[i + side] + u[i - 1] + u[i + 1] + u[i]);
  }
}

void step(const Tensor& u, const Tensor& next) {
  const Slice before{0, -2};
  const Slice inner{1, -1};
  const Slice after{.start = 2};
  next[{inner, inner}].assign(0.2 * (u[{before, inner}] + u[{after, inner}] + u[{inner, before}] +
                                     u[{inner, after}] + u[{inner, inner}]));
}

// Returns whether both gave the same bits.
bool report(Index side) {
  Tensor u = sin(plica::arange(side * side) * 0.37).reshape({side, side}).copy();
  Tensor next = u.copy();
  std::vector<double> plain = u.to_vector<double>();
  std::vector<double> plain_next = plain;
  const auto with_assign = [&] {
    for (int i = 0; i < kSteps; ++i) {
      step(u, next);
      std::swap(u, next);
    }
  };
  const auto with_loops = [&] {
    for (int i = 0; i < kSteps; ++i) {
      step(plain.data(), plain_next.data(), side);
      std::swap(plain, plain_next);
    }
  };
  const std::vector<double> times = plica::bench::race(15, {with_assign, with_loops});
  fmt::print("{:<32}{:14.2f}{:14.2f}{:13.2f}x\n", fmt::format("side {}", side), times[0], times[1],
             times[1] / times[0]);
  return u.to_vector<double>() == plain;
}

}  // namespace

int main() try {
  plica::set_num_threads(1);
  fmt::print("A stencil in C++, {} steps on one thread\n{:<32}{:>14}{:>14}{:>14}\n", kSteps, "ms",
             "assign", "plain loop", "vs loop");
  for (const Index side : {128, 1024, 4096}) {
    if (report(side)) continue;
    fmt::print(stderr, "the results differ\n");
    return 1;
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
