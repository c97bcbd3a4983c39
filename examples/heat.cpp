// The heat equation on a periodic grid. Each step is one pass over the memory.
#include <plica/plica.h>

#include <cmath>
#include <iostream>
#include <numbers>
#include <utility>

int main() {
  constexpr int kSize = 256;
  constexpr int kSteps = 500;
  constexpr double kRate = 0.2;
  constexpr double kAngle = 2 * std::numbers::pi / kSize;

  const plica::Tensor wave = sin(plica::arange(kSize) * kAngle);
  plica::Tensor u = (wave.expand_dims({1}) * wave).copy();
  plica::Tensor next = empty_like(u);
  for (int step = 0; step < kSteps; ++step) {
    const plica::Tensor around =
        u.roll({1}, {0}) + u.roll({-1}, {0}) + u.roll({1}, {1}) + u.roll({-1}, {1});
    next.assign(u + kRate * (around - 4 * u));
    std::swap(u, next);
  }
  // One wave only fades, by the same factor at each step.
  std::cout << "the peak is " << max(u).item<double>() << ", and should be "
            << std::pow(1 + 4 * kRate * (std::cos(kAngle) - 1), kSteps) << '\n';
}
