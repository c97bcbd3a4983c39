#include "support/oracle.h"

#include <algorithm>
#include <memory>

namespace plica::testing {
namespace {

Index flat_of(const Indices& index, const Shape& shape) {
  Index flat = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) flat = flat * shape[i] + index[i];
  return flat;
}

Index wrapped(Index index, Index size) { return (index % size + size) % size; }

Index padded_index(Index index, Index size, PadMode mode) {
  if (mode == PadMode::Wrap) return wrapped(index, size);
  if (mode == PadMode::Edge || size == 1) return std::clamp<Index>(index, 0, size - 1);
  const Index repeated = mode == PadMode::Symmetric ? 1 : 0;
  while (index < 0 || index >= size) {
    index = index < 0 ? -index - repeated : 2 * (size - 1) + repeated - index;
  }
  return index;
}

// An array of `shape` whose cell at an index is `cell(source, index)`.
template <class Cell>
Oracle derived(const Oracle& source, const Shape& shape, const Cell& cell) {
  return {shape, [from = std::make_shared<Oracle>(source), cell](const Indices& index) {
            return cell(*from, index);
          }};
}

}  // namespace

Oracle Oracle::numbered(const Shape& shape, Index first) {
  return {shape, [=](const Indices& index) { return first + flat_of(index, shape); }};
}

Index Oracle::size() const {
  Index count = 1;
  for (const Index size : shape) count *= size;
  return count;
}

Indices Oracle::index_of(Index flat) const {
  Indices index = shape;
  for (std::size_t i = shape.size(); i-- > 0; flat /= shape[i]) index[i] = flat % shape[i];
  return index;
}

std::vector<Index> Oracle::cells() const {
  std::vector<Index> all(size());
  for (Index flat = 0; flat < std::ssize(all); ++flat) all[flat] = cell(index_of(flat));
  return all;
}

Oracle Oracle::reshape(const Shape& to) const {
  return derived(*this, to, [=](const Oracle& from, const Indices& index) {
    return from.cell(from.index_of(flat_of(index, to)));
  });
}

Oracle Oracle::permute(const Axes& axes) const {
  Shape to;
  for (const Index axis : axes) to.push_back(shape[axis]);
  return derived(*this, to, [=](const Oracle& from, const Indices& index) {
    Indices old = index;
    for (std::size_t i = 0; i < axes.size(); ++i) old[axes[i]] = index[i];
    return from.cell(old);
  });
}

Oracle Oracle::flip(const Axes& axes) const {
  return derived(*this, shape, [=](const Oracle& from, Indices index) {
    for (const Index axis : axes) index[axis] = from.shape[axis] - 1 - index[axis];
    return from.cell(index);
  });
}

Oracle Oracle::expand(const Shape& to) const {
  return derived(*this, to, [](const Oracle& from, const Indices& index) {
    Indices old;
    const std::size_t added = index.size() - from.shape.size();
    for (std::size_t i = 0; i < from.shape.size(); ++i) {
      old.push_back(from.shape[i] == 1 ? 0 : index[added + i]);
    }
    return from.cell(old);
  });
}

Oracle Oracle::slice(const Ranges& bounds, const Strides& steps) const {
  Shape to;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    to.push_back((bounds[i].size() + steps[i] - 1) / steps[i]);
  }
  return derived(*this, to, [=](const Oracle& from, Indices index) {
    for (std::size_t i = 0; i < index.size(); ++i) index[i] = bounds[i].begin + index[i] * steps[i];
    return from.cell(index);
  });
}

Oracle Oracle::pad(const Paddings& pairs, PadMode mode, Index fill) const {
  Shape to = shape;
  for (std::size_t i = 0; i < shape.size(); ++i) to[i] += pairs[i].before + pairs[i].after;
  return derived(*this, to, [=](const Oracle& from, Indices index) {
    for (std::size_t i = 0; i < index.size(); ++i) {
      index[i] -= pairs[i].before;
      if (index[i] >= 0 && index[i] < from.shape[i]) continue;
      if (mode == PadMode::Constant) return fill;
      index[i] = padded_index(index[i], from.shape[i], mode);
    }
    return from.cell(index);
  });
}

Oracle Oracle::roll(const Indices& shifts, const Axes& axes) const {
  return derived(*this, shape, [=](const Oracle& from, Indices index) {
    for (std::size_t i = 0; i < axes.size(); ++i) {
      index[axes[i]] = wrapped(index[axes[i]] - shifts[i], from.shape[axes[i]]);
    }
    return from.cell(index);
  });
}

Oracle Oracle::window(Index axis, Index size, Index step) const {
  Shape to = shape;
  to[axis] = (shape[axis] - size) / step + 1;
  to.push_back(size);
  return derived(*this, to, [=](const Oracle& from, Indices index) {
    index[axis] = index[axis] * step + index.back();
    index.pop_back();
    return from.cell(index);
  });
}

Oracle Oracle::diagonal(Index offset, Index axis1, Index axis2) const {
  const Index row = std::max<Index>(-offset, 0);
  const Index column = std::max<Index>(offset, 0);
  Shape to;
  for (Index i = 0; i < std::ssize(shape); ++i) {
    if (i != axis1 && i != axis2) to.push_back(shape[i]);
  }
  to.push_back(std::max<Index>(0, std::min(shape[axis1] - row, shape[axis2] - column)));
  return derived(*this, to, [=](const Oracle& from, const Indices& index) {
    Indices old;
    for (Index i = 0, next = 0; i < std::ssize(from.shape); ++i) {
      const bool paired = i == axis1 || i == axis2;
      old.push_back(paired ? index.back() + (i == axis1 ? row : column) : index[next++]);
    }
    return from.cell(old);
  });
}

Oracle Oracle::tile(const Shape& repeats) const {
  Paddings pairs;
  for (std::size_t i = 0; i < shape.size(); ++i) pairs.push_back({0, (repeats[i] - 1) * shape[i]});
  return pad(pairs, PadMode::Wrap);
}

Oracle Oracle::concat(const Oracle& other, Index axis) const {
  Shape to = shape;
  to[axis] += other.shape[axis];
  return derived(*this, to, [=](const Oracle& from, Indices index) {
    if (index[axis] < from.shape[axis]) return from.cell(index);
    index[axis] -= from.shape[axis];
    return other.cell(index);
  });
}

bool is_one_view(const Oracle& oracle) {
  const std::vector<Index> cells = oracle.cells();
  const auto is_valid = [](Index cell) { return cell != kPadding; };
  const auto first = std::ranges::find_if(cells, is_valid);
  if (first == cells.end()) return true;
  const auto last = std::find_if(cells.rbegin(), cells.rend(), is_valid);
  const Indices low = oracle.index_of(first - cells.begin());
  const Indices high = oracle.index_of(cells.rend() - last - 1);
  Strides strides;
  for (std::size_t i = 0; i < low.size(); ++i) {
    Indices next = low;
    next[i] += low[i] < high[i] ? 1 : 0;
    strides.push_back(oracle.cell(next) - *first);
  }
  for (Index flat = 0; flat < std::ssize(cells); ++flat) {
    const Indices index = oracle.index_of(flat);
    bool inside = true;
    Index expected = *first;
    for (std::size_t i = 0; i < index.size(); ++i) {
      inside &= low[i] <= index[i] && index[i] <= high[i];
      expected += (index[i] - low[i]) * strides[i];
    }
    if (inside != is_valid(cells[flat]) || (inside && cells[flat] != expected)) return false;
  }
  return true;
}

}  // namespace plica::testing
