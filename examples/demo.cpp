// Mirrors a batch of video frames, gives them a border and splits their channels, all in one pass.
#include <plica/plica.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <thread>
#include <vector>

namespace {

using plica::Index;

constexpr Index kFrames = 12;
constexpr Index kHeight = 1080;
constexpr Index kWidth = 1920;
constexpr Index kBorder = 8;

std::uint8_t pixel(Index frame, Index y, Index x, Index channel) {
  return static_cast<std::uint8_t>(7 * frame + 3 * y + x + 85 * channel);
}

plica::Tensor make_frames() {
  plica::Tensor frames = plica::empty({kFrames, kHeight, kWidth, 3}, plica::uint8);
  auto* const bytes = frames.mutable_data<std::uint8_t>();
  for (Index i = 0; i < frames.size(); ++i) {
    bytes[i] = pixel(i / 3 / kWidth / kHeight, i / 3 / kWidth % kHeight, i / 3 % kWidth, i % 3);
  }
  return frames;
}

bool is_right(const plica::Tensor& batch) {
  const auto* byte = batch.data<std::uint8_t>();
  for (Index plane = 0; plane < kFrames * 3; ++plane) {
    for (Index y = -kBorder; y < kHeight + kBorder; ++y) {
      for (Index x = -kBorder; x < kWidth + kBorder; ++x) {
        const bool inside = y >= 0 && y < kHeight && x >= 0 && x < kWidth;
        if (*byte++ != (inside ? pixel(plane / 3, y, kWidth - 1 - x, plane % 3) : 0)) return false;
      }
    }
  }
  return true;
}

void threaded_memcpy(std::uint8_t* to, const std::uint8_t* from, Index bytes) {
  const Index count = plica::num_threads();
  const auto copy_share = [=](Index i) {
    const Index begin = bytes * i / count;
    std::memcpy(to + begin, from + begin, bytes * (i + 1) / count - begin);
  };
  std::vector<std::thread> threads;
  for (Index i = 1; i < count; ++i) threads.emplace_back(copy_share, i);
  copy_share(0);
  for (std::thread& thread : threads) thread.join();
}

template <class Work>
double seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main() {
  const plica::Tensor frames = make_frames();
  const plica::Tensor planar = frames.flip({2})
                                   .pad({{0, 0}, {kBorder, kBorder}, {kBorder, kBorder}, {0, 0}})
                                   .permute({0, 3, 1, 2});
  std::printf(
      "frames.flip({2}).pad({{0, 0}, {8, 8}, {8, 8}, {0, 0}}).permute({0, 3, 1, 2})\n\n%s\n",
      plica::explain(planar).c_str());

  const plica::Tensor batch = plica::zeros(planar.shape(), plica::uint8);
  const plica::Tensor from = plica::ones_like(batch);
  const plica::Tensor to = plica::zeros_like(batch);
  double ours = 1e9;
  double plain = 1e9;
  for (int round = 0; round < 10; ++round) {
    ours = std::min(ours, seconds([&] { batch.assign(planar); }));
    plain = std::min(plain, seconds([&] {
                       threaded_memcpy(to.mutable_data<std::uint8_t>(), from.data<std::uint8_t>(),
                                       to.size());
                     }));
  }
  if (!is_right(batch)) {
    std::puts("The result is wrong.");
    return 1;
  }
  const double gigabytes = static_cast<double>(batch.size()) / 1e9;
  std::printf("Best of 10 on %d threads; every element of the result was checked.\n",
              plica::num_threads());
  std::printf("  plica   %6.2f ms  %5.1f GB/s  %.0f%% of memcpy\n", ours * 1e3, gigabytes / ours,
              100 * plain / ours);
  std::printf("  memcpy  %6.2f ms  %5.1f GB/s\n", plain * 1e3, gigabytes / plain);
}
