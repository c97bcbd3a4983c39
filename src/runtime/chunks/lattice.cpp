#include "runtime/chunks/lattice.h"

#include <algorithm>

#include "base/checked.h"
#include "base/shapes.h"

namespace plica {
namespace {

class BoxFinder {
 public:
  BoxFinder(const Shape& shape, const std::function<void(SpacedBox)>& visit)
      : shape_(shape), strides_(gapless_strides<Index>(shape, Order::C)), visit_(visit) {}

  void find(Index first, Index to, const std::vector<Spacing>& spacings) const {
    SpacedBox box{unflatten(first, shape_), std::vector(shape_.size(), Spacing{1, 1, 0}), to};
    for (std::size_t i = spacings.size(); i-- > 0;) {
      const auto [count, stride, pitch] = spacings[i];
      if (count == 1) continue;
      std::size_t axis = 0;
      while (strides_[axis] > stride) ++axis;
      if (stride % strides_[axis] != 0 || box.axes[axis].count > 1)
        return find_each(first, to, spacings, i);
      const Index step = stride / strides_[axis];
      if (count > ceil_div(shape_[axis] - box.origin[axis], step))
        return find_in_pieces(first, to, spacings, i, axis);
      box.axes[axis] = {count, step, pitch};
    }
    visit_(std::move(box));
  }

 private:
  void find_each(Index first, Index to, std::vector<Spacing> spacings, std::size_t i) const {
    const Spacing whole = spacings[i];
    spacings[i].count = 1;
    for (Index n = 0; n < whole.count; ++n)
      find(first + n * whole.stride, to + n * whole.pitch, spacings);
  }

  // Spacing `i` runs over the end of `axis`, into the next index of the axis before it.
  void find_in_pieces(Index first, Index to, const std::vector<Spacing>& spacings, std::size_t i,
                      std::size_t axis) const {
    const auto [count, stride, pitch] = spacings[i];
    const Index step = stride / strides_[axis];
    for (Index done = 0; done < count;) {
      const Index origin = (first + done * stride) / strides_[axis] % shape_[axis];
      const Index row = std::min(ceil_div(shape_[axis] - origin, step), count - done);
      const Index rows = row * step == shape_[axis] ? (count - done) / row : 1;
      std::vector<Spacing> piece = spacings;
      piece[i].count = row;
      if (rows > 1) piece.insert(piece.begin() + i, {rows, row * stride, row * pitch});
      find(first + done * stride, to + done * pitch, piece);
      done += rows * row;
    }
  }

  const Shape& shape_;
  Strides strides_;
  const std::function<void(SpacedBox)>& visit_;
};

}  // namespace

void for_each_box(const Shape& shape, Index first, const std::vector<Spacing>& spacings,
                  const std::function<void(SpacedBox)>& visit) {
  BoxFinder(shape, visit).find(first, 0, spacings);
}

}  // namespace plica
