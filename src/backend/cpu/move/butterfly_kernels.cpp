// The kernel that permutes bytes across whole vectors. It is written for AVX-512 VBMI alone: other
// instruction sets lack its masked stores of bytes, and Highway 1.0 its permutation.
#include "backend/cpu/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <string_view>

namespace plica::cpu {
namespace {

// NOLINTBEGIN(portability-simd-intrinsics)
template <int kWays, bool kMasks, bool kStreams>
[[gnu::target("avx512f,avx512bw,avx512vbmi")]] void run_cells(const Move& move, Range cells,
                                                              const std::byte* from, std::byte* to,
                                                              Flow& flow) {
  constexpr int kStages = std::max(std::countr_zero<unsigned>(kWays), 1);
  // Those between the first and the last move whole slots, which is faster by words.
  const auto moves_words = [](int stage) { return stage > 0 && stage + 1 < kStages; };
  __m512i indices[kStages][2];
  for (int i = 0; i < 2 * kStages; ++i) {
    const __m512i bytes = _mm512_loadu_si512(move.butterfly.indices[i].data());
    indices[i / 2][i % 2] = moves_words(i / 2) ? _mm512_maskz_srli_epi32(0xFFFF, bytes, 2) : bytes;
  }
  const std::uint64_t loaded = move.butterfly.loaded;
  const std::uint64_t stored = move.butterfly.stored;
  const Index loads = std::ssize(move.from_rows);
  const Index stores = std::ssize(move.to_rows);
  Index from_rows[kWays] = {};  // Copies that the stores cannot alias.
  Index to_rows[kWays] = {};
  std::copy_n(flow.from_rows != nullptr ? flow.from_rows : move.from_rows.data(),
              std::min<Index>(loads, kWays), from_rows);
  std::copy_n(move.to_rows.begin(), std::min<Index>(stores, kWays), to_rows);

  const Index bytes = move.cell_bytes;
  const Index batch = flow.is_fetching() || !flow.behind.is_idle()
                          ? std::max<Index>(kReportBytes / bytes, 1)
                          : cells.size();
  const Offsets* const end = move.offset_table.data() + cells.end;
  for (const Offsets* cell = move.offset_table.data() + cells.begin; cell != end;) {
    const Index count = std::min(batch, end - cell);
    for (const Offsets* const stop = cell + count; cell != stop; ++cell) {
      const std::byte* const source = from + cell->from;
      std::byte* const target = to + cell->to;
      __m512i rows[kWays];
#pragma GCC unroll 16
      for (int k = 0; k < kWays; ++k) {
        rows[k] = _mm512_setzero_si512();
        if (k > 0 && k >= loads) continue;
        rows[k] = kMasks ? _mm512_maskz_loadu_epi8(loaded, source + from_rows[k])
                         : _mm512_loadu_si512(source + from_rows[k]);
      }
      if constexpr (kWays == 1)
        rows[0] = _mm512_maskz_permutexvar_epi8(~0ULL, indices[0][0], rows[0]);
#pragma GCC unroll 4
      for (int stage = 0; 1 << stage < kWays; ++stage) {
#pragma GCC unroll 16
        for (int k = 0; k < kWays; ++k) {
          if ((k >> stage & 1) != 0) continue;
          const __m512i a = rows[k];
          const __m512i b = rows[k + (1 << stage)];
#pragma GCC unroll 2
          for (int half = 0; half < 2; ++half) {
            rows[k + (half << stage)] = moves_words(stage)
                                            ? _mm512_permutex2var_epi32(a, indices[stage][half], b)
                                            : _mm512_permutex2var_epi8(a, indices[stage][half], b);
          }
        }
      }
#pragma GCC unroll 16
      for (int k = 0; k < kWays; ++k) {
        if (k > 0 && k >= stores) break;
        if constexpr (kStreams) {
          _mm512_stream_si512(reinterpret_cast<__m512i*>(target + to_rows[k]), rows[k]);
        } else if constexpr (kMasks) {
          _mm512_mask_storeu_epi8(target + to_rows[k], stored, rows[k]);
        } else {
          _mm512_storeu_si512(target + to_rows[k], rows[k]);
        }
      }
    }
    flow.progress(count * bytes);
  }
}
// NOLINTEND(portability-simd-intrinsics)

template <int kWays, bool kStreams>
void butterfly(const Move& move, const std::byte* from, std::byte* to, Flow& flow) {
  const Range inner = move.butterfly.unmasked;
  const Index count = std::ssize(move.offset_table);
  if (inner.begin > 0) run_cells<kWays, true, kStreams>(move, {0, inner.begin}, from, to, flow);
  if (inner.size() > 0) run_cells<kWays, false, kStreams>(move, inner, from, to, flow);
  if (inner.end < count) run_cells<kWays, true, kStreams>(move, {inner.end, count}, from, to, flow);
}

template <int kWays = Butterfly::kMostWays>
MoveKernel with_ways(Index ways, bool streams) {
  if constexpr (kWays > 1) {
    if (ways < kWays) return with_ways<kWays / 2>(ways, streams);
  }
  return streams ? butterfly<kWays, true> : butterfly<kWays, false>;
}

}  // namespace

// Tests choose a narrower instruction set by way of Highway.
bool has_butterflies() {
  return __builtin_cpu_supports("avx512vbmi") && std::string_view(instruction_set()) == "AVX3";
}

MoveKernel butterfly_kernel(const Move& move, bool streams) {
  return with_ways(move.butterfly.ways, streams);
}

}  // namespace plica::cpu
#else
bool plica::cpu::has_butterflies() { return false; }
plica::cpu::MoveKernel plica::cpu::butterfly_kernel(const Move& /*move*/, bool /*streams*/) {
  return nullptr;
}
#endif
