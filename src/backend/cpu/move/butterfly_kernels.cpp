// The kernel that permutes bytes across whole vectors. It is written for AVX-512 VBMI alone: other
// instruction sets lack its masked stores of bytes, and Highway 1.0 its permutation.
#include "backend/cpu/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <string_view>

#include "backend/cpu/tuning.h"

namespace plica::cpu {
namespace {

#define PLICA_VBMI gnu::target("avx512f,avx512bw,avx512vbmi")

// NOLINTBEGIN(portability-simd-intrinsics)
// A move's butterfly, in registers and in copies that its stores cannot alias.
template <int kWays, bool kMasks, bool kStreams>
class Network {
 public:
  [[PLICA_VBMI, gnu::always_inline]] Network(const Move& move, const Index* from_rows)
      : loaded_(move.butterfly.loaded),
        stored_(move.butterfly.stored),
        stores_(std::min<Index>(std::ssize(move.to_rows), kWays)) {
    for (int i = 0; i < 2 * kStages; ++i) {
      const __m512i bytes = _mm512_loadu_si512(move.butterfly.indices[i].data());
      indices_[i] = moves_words(i / 2) ? _mm512_maskz_srli_epi32(0xFFFF, bytes, 2) : bytes;
    }
    for (Index k = 0; k < kWays; ++k)
      from_rows_[k] = from_rows[k < std::ssize(move.from_rows) ? k : 0];
    std::copy_n(move.to_rows.begin(), stores_, to_rows_);
  }

  [[PLICA_VBMI, gnu::always_inline]] void move_cell(const std::byte* from, std::byte* to) const {
    __m512i rows[kWays];
    // The rows beyond the move's own repeat the first. Branching round each would spill them all.
#pragma GCC unroll 16
    for (int k = 0; k < kWays; ++k) rows[k] = load(from + from_rows_[k]);
    if constexpr (kWays == 1) rows[0] = _mm512_maskz_permutexvar_epi8(~0ULL, indices_[0], rows[0]);
#pragma GCC unroll 4
    for (int stage = 0; stage < kExchanges; ++stage) {
#pragma GCC unroll 16
      for (int k = 0; k < kWays; ++k) {
        if ((k >> stage & 1) == 0) exchange(stage, rows[k], rows[k + (1 << stage)]);
      }
    }
#pragma GCC unroll 16
    for (int k = 0; k < kWays; ++k) {
      if (k > 0 && k >= stores_) break;
      store(rows[k], to + to_rows_[k]);
    }
  }

 private:
  static constexpr int kExchanges = std::countr_zero<unsigned>(kWays);
  static constexpr int kStages = std::max(kExchanges, 1);

  // The stages between the first and the last move whole slots, which is faster by words.
  static constexpr bool moves_words(int stage) { return stage > 0 && stage + 1 < kStages; }

  [[PLICA_VBMI, gnu::always_inline]] __m512i load(const std::byte* from) const {
    return kMasks ? _mm512_maskz_loadu_epi8(loaded_, from) : _mm512_loadu_si512(from);
  }

  [[PLICA_VBMI, gnu::always_inline]] void exchange(int stage, __m512i& low, __m512i& high) const {
    const __m512i a = low;
    const __m512i b = high;
    const __m512i* const indices = indices_ + Index{2} * stage;
    if (moves_words(stage)) {
      low = _mm512_permutex2var_epi32(a, indices[0], b);
      high = _mm512_permutex2var_epi32(a, indices[1], b);
    } else {
      low = _mm512_permutex2var_epi8(a, indices[0], b);
      high = _mm512_permutex2var_epi8(a, indices[1], b);
    }
  }

  [[PLICA_VBMI, gnu::always_inline]] void store(__m512i row, std::byte* to) const {
    if constexpr (kStreams) {
      _mm512_stream_si512(reinterpret_cast<__m512i*>(to), row);
    } else if constexpr (kMasks) {
      _mm512_mask_storeu_epi8(to, stored_, row);
    } else {
      _mm512_storeu_si512(to, row);
    }
  }

  __m512i indices_[2 * kStages] = {};
  std::uint64_t loaded_;
  std::uint64_t stored_;
  Index stores_;
  Index from_rows_[kWays] = {};
  Index to_rows_[kWays] = {};
};
// NOLINTEND(portability-simd-intrinsics)

template <int kWays, bool kMasks, bool kStreams>
[[PLICA_VBMI]] void run_cells(const Move& move, Range cells, const std::byte* from, std::byte* to,
                              Flow& flow) {
  const Network<kWays, kMasks, kStreams> network(
      move, flow.from_rows != nullptr ? flow.from_rows : move.from_rows.data());
  const Index bytes = move.cell_bytes;
  const bool reports = flow.is_fetching() || !flow.behind.is_idle();
  const Index batch = reports ? std::max<Index>(kReportBytes / bytes, 1) : cells.size();
  const Offsets* const end = move.offset_table.data() + cells.end;
  for (const Offsets* cell = move.offset_table.data() + cells.begin; cell != end;) {
    const Index count = std::min(batch, end - cell);
    for (const Offsets* const stop = cell + count; cell != stop; ++cell)
      network.move_cell(from + cell->from, to + cell->to);
    flow.progress(count * bytes);
  }
}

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

// Tests choose a narrower instruction set by way of Highway. AddressSanitizer's widest is AVX2.
bool has_butterflies() {
#ifdef __SANITIZE_ADDRESS__
  constexpr std::string_view kWidest = "AVX2";
#else
  constexpr std::string_view kWidest = "AVX3";
#endif
  return tuning().takes_butterflies && __builtin_cpu_supports("avx512vbmi") &&
         instruction_set() == kWidest;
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
