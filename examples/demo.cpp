// Mirrors a batch of video frames, gives them a border and splits their channels, all in one pass.
#include <plica/plica.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <thread>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif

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
  const plica::SharedMemory memory = frames.share(true);  // plica's alone again once this has gone.
  auto* const bytes = static_cast<std::uint8_t*>(memory.data);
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

using Copy = void (*)(char* to, const char* from, Index bytes);

#ifdef __x86_64__
// A copy that writes past the caches, several pages at a time. memcpy may not do so at this size.
template <Index kPages>
[[gnu::target("avx")]] void stream_copy(char* to, const char* from, Index bytes) {
  constexpr Index kPage = 4096;
  Index at = std::min(-reinterpret_cast<std::intptr_t>(to) & (kPage - 1), bytes);
  std::memcpy(to, from, at);
  for (; at + kPages * kPage <= bytes; at += kPages * kPage) {
    for (Index line = at; line < at + kPage; line += 128) {
      for (Index i = line; i < line + kPages * kPage; i += kPage) {
        __builtin_prefetch(from + i + 256);
        __builtin_prefetch(from + i + 320);
        for (Index k = 0; k < 128; k += 32) {
          _mm256_stream_si256(reinterpret_cast<__m256i*>(to + i + k),
                              _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + i + k)));
        }
      }
    }
  }
  _mm_sfence();
  std::memcpy(to + at, from + at, bytes - at);
}
#endif

std::vector<Copy> plain_copies() {
  const Copy usual = [](char* to, const char* from, Index bytes) { std::memcpy(to, from, bytes); };
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) return {usual, stream_copy<1>, stream_copy<4>};
#endif
  return {usual};
}

void on_all_threads(Copy copy, void* to, const void* from, Index bytes) {
  const Index count = plica::num_threads();
  const auto copy_share = [=](Index i) {
    const Index begin = bytes * i / count;
    copy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin,
         bytes * (i + 1) / count - begin);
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
  const plica::SharedMemory from = plica::ones_like(batch).share();
  const plica::SharedMemory to = plica::zeros_like(batch).share(true);
  double ours = 1e9;
  double plain = 1e9;
  for (int round = 0; round < 10; ++round) {
    for (const Copy copy : plain_copies()) {
      ours = std::min(ours, seconds([&] { batch.assign(planar); }));
      plain =
          std::min(plain, seconds([&] { on_all_threads(copy, to.data, from.data, batch.size()); }));
    }
  }
  if (!is_right(batch)) {
    std::puts("The result is wrong.");
    return 1;
  }
  const double gigabytes = static_cast<double>(batch.size()) / 1e9;
  std::printf("Best of 10 rounds on %d threads; every element of the result was checked.\n",
              plica::num_threads());
  std::printf("  plica               %6.2f ms  %5.1f GB/s  %.0f%% of the copy\n", ours * 1e3,
              gigabytes / ours, 100 * plain / ours);
  std::printf("  fastest plain copy  %6.2f ms  %5.1f GB/s\n", plain * 1e3, gigabytes / plain);
}
