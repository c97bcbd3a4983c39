// Compiles the microkernels once per instruction set. A few rows of a stay in the first-level cache
// while the panels of b pass by from the second.
#include "backend/cpu/product/product_kernels.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "backend/cpu/targets.h"
#include "base/checked.h"
#include "base/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/product/product_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#define PLICA_UNROLL _Pragma("GCC unroll 8")

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

// The compiler's own vectors, since Highway 1.0 cannot multiply 64-bit integers and its fallback
// has no room for a complex number.
template <class T>
struct Lanes {
  static constexpr Index kBytes =
      std::max<Index>(hwy::HWY_NAMESPACE::MaxLanes(HWY_FULL(std::uint8_t)()), 16);
  static constexpr Index kCount = kBytes / sizeof(T);
  using Vector [[gnu::vector_size(kBytes)]] = T;

  static HWY_INLINE Vector load(const std::byte* from) {
    Vector values;
    std::memcpy(&values, from, kBytes);
    return values;
  }
  static HWY_INLINE void store(Vector values, std::byte* to) { std::memcpy(to, &values, kBytes); }
  static HWY_INLINE void stream(Vector values, std::byte* to) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::ScalableTag<std::uint8_t> bytes;
    hn::Stream(hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(&values)), bytes,
               reinterpret_cast<std::uint8_t*>(to));
#else
    store(values, to);
#endif
  }
  static HWY_INLINE Vector splat(const std::byte* from) { return load_element<T>(from) - Vector{}; }

  static HWY_INLINE Vector numbers() {
    return []<Index... kLane>(std::integer_sequence<Index, kLane...>)
               HWY_ATTR { return Vector{kLane...}; }(std::make_integer_sequence<Index, kCount>());
  }

  // The sums of neighbouring lanes, of one and then of the other.
  static HWY_INLINE Vector folded(Vector one, Vector other) {
    return [&]<Index... kLane>(std::integer_sequence<Index, kLane...>) HWY_ATTR {
      return __builtin_shufflevector(one, other, (2 * kLane)...) +
             __builtin_shufflevector(one, other, (2 * kLane + 1)...);
    }(std::make_integer_sequence<Index, kCount>());
  }

  // Afterwards, lane `i` of them all in a row has the total of vector `i`.
  template <int kVectors>
  static HWY_INLINE void fold_to_totals(Vector (&vectors)[kVectors]) {
    PLICA_UNROLL for (int each = 2; each <= kCount; each *= 2) {
      PLICA_UNROLL for (int i = 0; i * each < kVectors; ++i) vectors[i] =
          folded(vectors[2 * i], vectors[(2 * i + 1) * each / 2 < kVectors ? 2 * i + 1 : 0]);
    }
  }

  // The complex numbers times i.
  static HWY_INLINE Vector turned(Vector values) {
    return [&]<Index... kLane>(std::integer_sequence<Index, kLane...>) HWY_ATTR {
      return __builtin_shufflevector(values, -values,
                                     (kLane % 2 == 0 ? kCount + kLane + 1 : kLane - 1)...);
    }(std::make_integer_sequence<Index, kCount>());
  }
};

constexpr bool kHasManyRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kBestWidth = kHasManyRegisters ? 4 : 2;

// Panels of one width, of some matrices of the batch.
struct Piece {
  const Matrices& matrices;
  Range batch;
  Range columns;
  const std::byte* a;
  const std::byte* b;
  std::byte* c;
  Writes writes;
};

// With `kParts` of 2, elements are complex, and the two parts of a row of a are rows of their own.
template <class T, int kParts>
struct Outer {
  using L = Lanes<T>;
  using Vector = typename L::Vector;

  static constexpr int most_rows(int width) {
    return std::min((kHasManyRegisters ? 24 : 12) / width, 8);
  }

  // Rows past the last repeat it, and are not written.
  template <int kRows, int kWidth>
  static HWY_INLINE void rows(const Matrices& matrices, Range which, Range columns,
                              const std::byte* a, const std::byte* b, std::byte* c, Writes writes,
                              Flow& flow) {
    const Index* const terms = matrices.a_terms.data();
    const Index depth = std::ssize(matrices.a_terms);
    const Index b_term = matrices.b_term;
    const Index count = which.size();
    const std::byte* from[kRows / kParts];
    std::byte* to[kRows / kParts];
    PLICA_UNROLL for (int i = 0; i < kRows / kParts; ++i) {
      const Index row = std::min(which.begin + i, which.end - 1);
      from[i] = a + matrices.a_rows[row];
      to[i] = c + matrices.c_rows[row];
    }
    const Index next_rows = std::min(count, std::ssize(matrices.a_rows) - which.end);
    const Index fetching = matrices.fetched_terms;
    for (Index column = columns.begin, fetched = 0; column < columns.end; column += kWidth) {
      const Index* const places = &matrices.c_columns[column];
      if (depth >= 32 && writes != Writes::kStreamed) {
        PLICA_UNROLL for (int i = 0; i < kRows / kParts; ++i) {
          for (int j = 0; j < kWidth; j += std::max<Index>(kCacheLine / L::kBytes, 1))
            __builtin_prefetch(to[i] + places[j], 1);
        }
      }
      const Index due = (column + kWidth - columns.begin) * depth;
      for (; fetching > 0 && fetched * columns.size() < due; fetched += fetching) {
        for (Index i = 0; i < next_rows; ++i)
          __builtin_prefetch(a + matrices.a_rows[which.end + i] + terms[fetched], 0, 2);
      }
      if (flow.is_fetching()) flow.progress(count * kWidth * depth);

      Vector sums[kRows][kWidth];
      PLICA_UNROLL for (int i = 0; i < kRows; ++i) {
        PLICA_UNROLL for (int j = 0; j < kWidth; ++j) sums[i][j] = Vector{};
      }
      const std::byte* panel = b + matrices.b_columns[column];
      _Pragma("GCC unroll 2") for (Index k = 0; k < depth; ++k, panel += b_term) {
        const Index term = terms[k];
        Vector factors[kWidth];
        PLICA_UNROLL for (int j = 0; j < kWidth; ++j) factors[j] = L::load(panel + j * L::kBytes);
        PLICA_UNROLL for (int i = 0; i < kRows; ++i) {
          const Vector factor = L::splat(from[i / kParts] + term + i % kParts * sizeof(T));
          PLICA_UNROLL for (int j = 0; j < kWidth; ++j) sums[i][j] += factor * factors[j];
        }
      }

      const auto write = [&](const auto& put) HWY_ATTR __attribute__((always_inline)) {
        PLICA_UNROLL for (int i = 0; i < kRows / kParts; ++i) {
          if (i >= count) break;
          PLICA_UNROLL for (int j = 0; j < kWidth; ++j) {
            if constexpr (kParts == 1) {
              put(sums[i][j], to[i] + places[j]);
            } else {
              put(sums[2 * i][j] + L::turned(sums[2 * i + 1][j]), to[i] + places[j]);
            }
          }
        }
      };
      if (writes == Writes::kSums) {
        write([](Vector sum, std::byte* at) HWY_ATTR { L::store(sum, at); });
      } else if (writes == Writes::kAdded) {
        write([](Vector sum, std::byte* at) HWY_ATTR { L::store(L::load(at) + sum, at); });
      } else {
        write([](Vector sum, std::byte* at) HWY_ATTR { L::stream(sum, at); });
      }
    }
  }

  template <int kRows, int kWidth>
  static HWY_NOINLINE void rows_of_each(const Piece& piece, Range which, Flow& flow) {
    const Matrices& matrices = piece.matrices;
    for (Index i = piece.batch.begin; i < piece.batch.end; ++i) {
      rows<kRows, kWidth>(matrices, which, piece.columns, piece.a + matrices.a_batch[i],
                          piece.b + matrices.b_batch[i], piece.c + matrices.c_batch[i],
                          piece.writes, flow);
    }
  }

  template <int kWidth>
  static void sweep(const Piece& piece, Flow& flow) {
    constexpr int kMost = most_rows(kWidth);
    const Index all = std::ssize(piece.matrices.a_rows);
    for (Index row = 0; row < all;) {
      const Index left = (all - row) * kParts;
      // Two groups of four rows keep more multipliers busy than six and two.
      const Index count = (kMost == 6 && left > 6 && left <= 8 ? 4 : std::min<Index>(left, kMost));
      const auto run = count <= 2   ? rows_of_each<2, kWidth>
                       : count <= 4 ? rows_of_each<4, kWidth>
                                    : rows_of_each<kMost, kWidth>;
      run(piece, {row, row + count / kParts}, flow);
      row += count / kParts;
    }
  }

  static constexpr std::array kSweeps = {sweep<1>, sweep<2>, sweep<3>, sweep<kBestWidth>};
};

template <class T>
struct Dot {
  using L = Lanes<T>;
  using Vector = typename L::Vector;

  static HWY_NOINLINE T short_total(const std::byte* row, const std::byte* column, Index bytes) {
    T sum = 0;
    for (Index at = 0; at < bytes; at += sizeof(T))
      sum += load_element<T>(row + at) * load_element<T>(column + at);
    return sum;
  }

  // The last vector moves back to overlap the one before.
  template <int kRows, int kWidth>
  static HWY_INLINE void totals(const std::byte* const (&rows)[kRows],
                                const std::byte* const (&columns)[kWidth], Index bytes,
                                T (&results)[kWidth][kRows]) {
    const Index last = bytes - L::kBytes;
    if (last < 0) {
      PLICA_UNROLL for (int j = 0; j < kWidth; ++j) {
        PLICA_UNROLL for (int i = 0; i < kRows; ++i) results[j][i] =
            short_total(rows[i], columns[j], bytes);
      }
      return;
    }
    Vector sums[kWidth][kRows];
    PLICA_UNROLL for (int j = 0; j < kWidth; ++j) {
      PLICA_UNROLL for (int i = 0; i < kRows; ++i) sums[j][i] = Vector{};
    }
    for (Index at = 0; at < last; at += L::kBytes) {
      PLICA_UNROLL for (int i = 0; i < kRows; ++i) {
        const Vector factor = L::load(rows[i] + at);
        PLICA_UNROLL for (int j = 0; j < kWidth; ++j) sums[j][i] +=
            factor * L::load(columns[j] + at);
      }
    }
    const auto is_new = L::numbers() >= static_cast<T>(-bytes / Index{sizeof(T)} & (L::kCount - 1));
    PLICA_UNROLL for (int j = 0; j < kWidth; ++j) {
      PLICA_UNROLL for (int i = 0; i < kRows; ++i) sums[j][i] +=
          is_new ? L::load(rows[i] + last) * L::load(columns[j] + last) : Vector{};
      L::fold_to_totals(sums[j]);
      PLICA_UNROLL for (int i = 0; i < kRows; ++i) results[j][i] =
          sums[j][i / L::kCount][i % L::kCount];
    }
  }

  // So many rows at a time from the first on, and then the rest by fewer.
  template <int kRows, int kWidth>
  static void rows(const Piece& piece, Index matrix, Index row, Flow& flow) {
    const Matrices& matrices = piece.matrices;
    const std::byte* const a = piece.a + matrices.a_batch[matrix];
    const std::byte* const b = piece.b + matrices.b_batch[matrix];
    std::byte* const c = piece.c + matrices.c_batch[matrix];
    const Index* const a_rows = matrices.a_rows.data();
    const Index* const c_rows = matrices.c_rows.data();
    const Index all = std::ssize(matrices.a_rows);
    const Index depth = std::ssize(matrices.a_terms);
    const bool adds = piece.writes == Writes::kAdded;
    for (; row + kRows <= all; row += kRows) {
      const std::byte* from[kRows];
      PLICA_UNROLL for (int i = 0; i < kRows; ++i) from[i] = a + a_rows[row + i];
      for (Index column = piece.columns.begin; column < piece.columns.end; column += kWidth) {
        const std::byte* others[kWidth];
        PLICA_UNROLL for (int j = 0; j < kWidth; ++j) others[j] =
            b + matrices.b_columns[column + j];
        T sums[kWidth][kRows];
        totals(from, others, depth * Index{sizeof(T)}, sums);
        PLICA_UNROLL for (int j = 0; j < kWidth; ++j) {
          std::byte* const to = c + matrices.c_columns[column + j];
          PLICA_UNROLL for (int i = 0; adds && i < kRows; ++i) sums[j][i] +=
              load_element<T>(to + c_rows[row + i]);
          PLICA_UNROLL for (int i = 0; i < kRows; ++i)
              std::memcpy(to + c_rows[row + i], &sums[j][i], sizeof(T));
        }
        if (flow.is_fetching()) flow.progress(depth * kRows * kWidth);
      }
    }
    if constexpr (kRows > 1) {
      if (row < all) rows<kRows / 2, kWidth>(piece, matrix, row, flow);
    }
  }

  template <int kWidth>
  static void sweep(const Piece& piece, Flow& flow) {
    for (Index matrix = piece.batch.begin; matrix < piece.batch.end; ++matrix)
      rows<kWidth == 1 ? 8 : 4, kWidth>(piece, matrix, 0, flow);
  }

  static constexpr std::array kSweeps = {sweep<1>, sweep<2>, sweep<3>};
};

template <class T>
struct Axpy {
  using L = Lanes<T>;
  using Vector = typename L::Vector;

  // `kTerms` at a time from the first on, and then the rest by fewer.
  template <int kTerms>
  static void terms(const Matrices& matrices, Index first, const std::byte* a, const std::byte* b,
                    std::byte* c, bool adds, Flow& flow) {
    const Index width = std::ssize(matrices.c_columns);
    const Index bytes = width * Index{sizeof(T)};
    for (; first + kTerms <= std::ssize(matrices.a_terms); first += kTerms, adds = true) {
      for (std::size_t row = 0; row < matrices.a_rows.size(); ++row) {
        const std::byte* from[kTerms];
        Vector factors[kTerms];
        PLICA_UNROLL for (int k = 0; k < kTerms; ++k) {
          from[k] = b + (first + k) * matrices.b_term;
          factors[k] = L::splat(a + matrices.a_rows[row] + matrices.a_terms[first + k]);
        }
        std::byte* const to = c + matrices.c_rows[row];
        Index at = 0;
        for (; at + L::kBytes <= bytes; at += L::kBytes) {
          Vector sum = {};
          PLICA_UNROLL for (int k = 0; k < kTerms; ++k) sum += factors[k] * L::load(from[k] + at);
          L::store(adds ? L::load(to + at) + sum : sum, to + at);
        }
        for (; at < bytes; at += sizeof(T)) {
          T sum = 0;
          PLICA_UNROLL for (int k = 0; k < kTerms; ++k) sum +=
              factors[k][0] * load_element<T>(from[k] + at);
          if (adds) sum += load_element<T>(to + at);
          std::memcpy(to + at, &sum, sizeof(T));
        }
        if (flow.is_fetching()) flow.progress(width * kTerms);
      }
    }
    if constexpr (kTerms > 1) terms<kTerms / 2>(matrices, first, a, b, c, adds, flow);
  }

  static void multiply(const Matrices& matrices, const std::byte* a, const std::byte* b,
                       std::byte* c, Writes writes, Flow& flow) {
    for (std::size_t i = 0; i < matrices.a_batch.size(); ++i) {
      terms<8>(matrices, 0, a + matrices.a_batch[i], b + matrices.b_batch[i],
               c + matrices.c_batch[i], writes == Writes::kAdded, flow);
    }
  }
};

template <class Kernels>
void multiply(const Matrices& matrices, const std::byte* a, const std::byte* b, std::byte* c,
              Writes writes, Flow& flow) {
  const Index all = std::ssize(matrices.a_batch);
  for (Index first = 0; first < all; first += matrices.together) {
    const Range batch = {first, std::min(first + matrices.together, all)};
    Range columns;
    for (const auto [width, count] : matrices.panels) {
      if (count == 0) continue;
      columns = {columns.end, columns.end + width * count};
      Kernels::kSweeps[width - 1]({matrices, batch, columns, a, b, c, writes}, flow);
    }
  }
}

template <class T>
ProductKernels kernels_of(bool is_complex) {
  if constexpr (std::is_floating_point_v<T>) {
    if (is_complex) return {{multiply<Outer<T, 2>>}, Lanes<T>::kCount / 2, kBestWidth};
  }
  return {
      {multiply<Outer<T, 1>>, multiply<Dot<T>>, Axpy<T>::multiply}, Lanes<T>::kCount, kBestWidth};
}

// Signed integers give the bits that unsigned ones do.
ProductKernels select_product_kernels(DType type) {
  if (is_integer(type))
    return itemsize(type) == 4 ? kernels_of<std::uint32_t>(false)
                               : kernels_of<std::uint64_t>(false);
  const bool is_complex = kind(type) == Kind::Complex;
  return real_type(type) == float32 ? kernels_of<float>(is_complex)
                                    : kernels_of<double>(is_complex);
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_product_kernels);

ProductKernels product_kernels(DType type) {
  return HWY_DYNAMIC_DISPATCH(select_product_kernels)(type);
}

}  // namespace plica::cpu
#endif
