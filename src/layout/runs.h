#pragma once

#include <plica/view.h>

namespace plica {

// A view as a function of the row-major index alone, in as few axes as can express it. Unmasked
// views that read the same positions in the same order have equal runs.
struct Runs {
  // Requires a view with elements.
  explicit Runs(const View& view);

  SmallVector<View::Axis> axes;  // Innermost first.
  Index first = 0;               // The position of the first index that is not padding.
  bool all_padding = false;
};

}  // namespace plica
