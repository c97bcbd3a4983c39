#include <plica/view.h>

#include "base/fail.h"
#include "base/shapes.h"
#include "layout/runs.h"

namespace plica {
namespace {

// Takes an inner axis of `size` off `run`. None if the size or the mask does not divide so.
std::optional<View::Axis> take_inner(View::Axis& run, Index size) {
  if (run.size % size != 0) return std::nullopt;
  const auto [begin, end] = run.valid;
  const Range rows{begin / size, (end - 1) / size + 1};
  const Range columns{begin % size, (end - 1) % size + 1};
  if (rows.size() > 1 && columns.size() != size) return std::nullopt;
  const View::Axis inner{size, run.stride, columns};
  run.size /= size;
  run.valid = rows;
  if (__builtin_mul_overflow(run.stride, size, &run.stride)) run.stride = 0;  // Never stepped.
  return inner;
}

}  // namespace

// A view of the new shape exists exactly when every run is a product of whole new axes.
std::optional<View> View::reshape(const Shape& shape) const {
  const Index count = checked_numel("reshape", shape);
  if (count != numel_) {
    fail("reshape: cannot fit {}, which has {} elements, into {}, which has {}",
         to_string(this->shape()), numel_, to_string(shape), count);
  }
  if (numel_ == 0) return View(shape);
  if (is_all_padding()) return moved("reshape", View(shape).axes_, 0);

  const Runs runs(*this);
  AxisList axes(shape.size(), Axis{});
  Axis run{1, 1, {0, 1}};
  std::size_t next = 0;
  Index offset = runs.first;
  for (std::size_t i = shape.size(); i-- > 0;) {
    if (run.size == 1 && shape[i] != 1) run = runs.axes[next++];
    const std::optional<Axis> axis = take_inner(run, shape[i]);
    // A mask can hide the places where the runs do not line up.
    if (!axis) return masked_ ? View(shape).merge(*this) : std::nullopt;
    Index skipped = 0;
    if (__builtin_mul_overflow(axis->valid.begin, axis->stride, &skipped) ||
        __builtin_sub_overflow(offset, skipped, &offset)) {
      return std::nullopt;
    }
    axes[i] = *axis;
  }
  return moved("reshape", axes, offset);
}

}  // namespace plica
