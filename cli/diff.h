#pragma once

#include <string>

#include "edits.h"

namespace plica::cli {

// `a` is close to `b` if |a - b| <= absolute + relative * |b|.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

struct Comparison {
  bool is_same = true;
  std::string report;
};

// Compares the values of the tensors that `selection` picks, by name unless one file is one array.
Comparison compare(const Archive& a, const Archive& b, std::span<const Edit> selection,
                   Tolerance tolerance, const Progress& progress);

}  // namespace plica::cli
