#include "copy_limit.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>

namespace {

constexpr std::size_t kPage = 4096;

// Several pages at a time keep more of the memory's banks busy, as in a tuned memcpy.
[[gnu::target("avx")]] void stream_copy(char* to, const char* from, std::size_t bytes,
                                        std::size_t pages) {
  std::size_t at = std::min(-reinterpret_cast<std::uintptr_t>(to) % kPage, bytes);
  std::memcpy(to, from, at);
  for (; at + pages * kPage <= bytes; at += pages * kPage) {
    for (std::size_t line = at; line < at + kPage; line += 128) {
      for (std::size_t i = line; i < line + pages * kPage; i += kPage) {
        __builtin_prefetch(from + i + 256);
        __builtin_prefetch(from + i + 320);
#pragma GCC unroll 4
        for (std::size_t k = 0; k < 128; k += 32) {
          _mm256_stream_si256(reinterpret_cast<__m256i*>(to + i + k),
                              _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + i + k)));
        }
      }
    }
  }
  _mm_sfence();
  std::memcpy(to + at, from + at, bytes - at);
}

}  // namespace

int plica_copy_ways() { return __builtin_cpu_supports("avx") ? 3 : 1; }
#else
int plica_copy_ways() { return 1; }
#endif

void plica_copy_share([[maybe_unused]] int way, char* to, const char* from, std::size_t bytes,
                      std::size_t thread, std::size_t threads) {
  const std::size_t begin = bytes * thread / threads;
  const std::size_t count = bytes * (thread + 1) / threads - begin;
#ifdef __x86_64__
  if (way > 0) {
    stream_copy(to + begin, from + begin, count, way == 1 ? 1 : 4);
    return;
  }
#endif
  std::memcpy(to + begin, from + begin, count);
}
