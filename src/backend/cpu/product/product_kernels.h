// The microkernels of a product. For each matrix of a batch, c(i, j) is the sum over k of
// a(i, k) * b(k, j), or has that added. Floats are multiplied and added with one rounding where the
// instruction set can. No address need be aligned.
#pragma once

#include <plica/dtype.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "backend/cpu/kernels.h"

namespace plica::cpu {

enum class Form : std::uint8_t {
  // Vectors run along j. All of the last one is read of b and written of c.
  kOuter,
  // Vectors run along k, which is contiguous in a and in b.
  kDot,
  // For few rows. Whole rows of b, which are contiguous as those of c are, are scaled and added.
  kAxpy,
};

// Where the elements lie, in bytes. A column is a vector of them in the outer form.
struct Matrices {
  // Columns that go through the registers together, so many times over.
  struct Panels {
    int width = 0;
    Index count = 0;
  };

  std::vector<Index> a_batch, b_batch, c_batch;
  std::vector<Index> a_rows, c_rows;
  std::vector<Index> a_terms;
  std::vector<Index> b_columns,
      c_columns;     // In the outer form, those of a panel of b are adjacent.
  Index b_term = 0;  // From one term to the next.
  std::array<Panels, 2> panels;
  // The next rows of a are fetched at every so many terms, unless this is 0.
  Index fetched_terms = 0;
  Index together = 1;  // So many matrices of the batch fit the first-level cache.
};

enum class Writes : std::uint8_t { kSums, kAdded, kStreamed };

// It reports each multiply-add of a column as progress. To be streamed, c must be aligned.
using ProductKernel = void (*)(const Matrices& matrices, const std::byte* a, const std::byte* b,
                               std::byte* c, Writes writes, Flow& flow);

struct ProductKernels {
  ProductKernel of(Form form) const { return by_form[static_cast<std::size_t>(form)]; }

  std::array<ProductKernel, 3> by_form;  // Complex numbers have only the outer one.
  Index lanes;                           // The elements of a vector.
  int best_width;  // Of a panel in the outer form, which may also be 1 to `kNarrowPanel`.
};
inline constexpr int kNarrowPanel = 3;

ProductKernels product_kernels(DType type);

}  // namespace plica::cpu
