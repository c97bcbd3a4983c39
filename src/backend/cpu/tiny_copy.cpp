#include "backend/cpu/tiny_copy.h"

#include "backend/cpu/run_move.h"

namespace plica::cpu {

void tiny_copy(const View& from_view, const std::byte* from, const View& to_view, std::byte* to,
               int itemsize) {
  Move move;
  move.element = itemsize;
  move.from = from_view.offset() * itemsize;
  move.to = to_view.offset() * itemsize;
  for (int i = 0; i < to_view.ndim(); ++i) {
    const View::Axis& axis = to_view.axes()[i];
    if (axis.size == 1) continue;
    if (move.middle.size > 1) move.outer.push_back(move.middle);
    move.middle = move.inner;
    move.inner =
        Loop::over(axis.size, from_view.axes()[i].stride * itemsize, axis.stride * itemsize);
  }
  run_move(move, from, to);
}

}  // namespace plica::cpu
