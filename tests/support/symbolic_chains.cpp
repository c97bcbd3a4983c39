#include "support/symbolic_chains.h"

#include <algorithm>
#include <utility>

#include "symbolic/arithmetic.h"

namespace plica::testing {
namespace {

constexpr Index kMostElements = 600;

template <class Pair, class SymbolicPair>
SmallVector<Pair> bound_pairs(const std::vector<SymbolicPair>& pairs, const Sizes& sizes) {
  SmallVector<Pair> result;
  for (const auto& [first, second] : pairs)
    result.push_back({first.bind(sizes), second.bind(sizes)});
  return result;
}

// Appends one random move to a chain, or none if it finds no valid one.
class Mover {
 public:
  Mover(Random& random, SymbolicChain& chain)
      : random_(random), chain_(chain), shape_(chain.transform.shape()) {}

  void splice() {
    const Index axis = random_.between(0, rank());
    const Index count = random_.between(0, std::min<Index>(rank() - axis, 3));
    Dim rest = product(std::span(shape_).subspan(axis, count));
    Dims dims;
    for (int attempt = 0; attempt < 3; ++attempt) {
      const Dim factor = random_.one_in(2) && count > 0
                             ? shape_[axis + random_.between(0, count - 1)]
                             : some_size();
      if (value(factor) == 0 || value(rest) % value(factor) != 0) continue;
      if (value(factor) == 1 && !random_.one_in(3)) continue;
      dims.insert(dims.begin() + random_.between(0, std::ssize(dims)), factor);
      rest = rest / factor;
    }
    // Now and then a size that is equal only by chance, which makes a coercion.
    if (const Dim other = some_size(); value(other) == value(rest) && !differ(other, rest))
      rest = other;
    if (rest != 1) dims.insert(dims.begin() + random_.between(0, std::ssize(dims)), rest);
    const Transform next = chain_.transform.splice(axis, count, dims);
    if (add(next,
            [to = next.shape()](auto& x, auto& sizes) { return x.reshape(bound(to, sizes)); })) {
      chain_.splices.push_back({axis, count, dims});
    }
  }

  void permute() {
    const Axes axes = random_.permutation(rank());
    add(chain_.transform.permute(axes), [=](auto& x, auto&) { return x.permute(axes); });
  }

  void flip() {
    Axes axes = random_.permutation(rank());
    axes.resize(random_.between(0, rank()));
    add(chain_.transform.flip(axes), [=](auto& x, auto&) { return x.flip(axes); });
  }

  void pad() {
    DimPaddings pairs(rank());
    for (auto& [before, after] : pairs) {
      if (random_.one_in(3)) before = some_size();
      if (random_.one_in(3)) after = some_size();
    }
    add(chain_.transform.pad(pairs),
        [=](auto& x, auto& sizes) { return x.pad(bound_pairs<Padding>(pairs, sizes)); });
  }

  void expand() {
    Dims to = shape_;
    for (Dim& size : to) {
      if (const Dim other = some_size();
          value(size) == 1 || (value(size) == value(other) && !differ(size, other))) {
        size = other;
      }
    }
    if (random_.one_in(2)) to.insert(to.begin(), some_size());
    add(chain_.transform.expand(to),
        [=](auto& x, auto& sizes) { return x.expand(bound(to, sizes)); });
  }

  void shrink() {
    DimRanges bounds;
    for (const Dim& size : shape_) {
      const Dim begin = random_.one_in(2) ? some_size() : 0;
      const Dim end = random_.one_in(2) ? size : random_.one_in(2) ? size - 1 : some_size();
      const bool valid = value(begin) < value(end) && value(end) <= value(size);
      bounds.push_back({valid ? begin : 0, valid ? end : size});
    }
    add(chain_.transform.shrink(bounds),
        [=](auto& x, auto& sizes) { return x.shrink(bound_pairs<Range>(bounds, sizes)); });
  }

  void step() {
    Dims steps(rank(), 1);
    for (Dim& step : steps) step = random_.one_in(2) ? some_size() : 1;
    add(chain_.transform.step(steps),
        [=](auto& x, auto& sizes) { return x.step(bound(steps, sizes)); });
  }

  void window() {
    if (rank() == 0) return;
    const Index axis = random_.between(0, rank() - 1);
    const Dim size = some_size();
    const Dim step = random_.one_in(2) ? size : some_size();
    if (value(size) > value(shape_[axis])) return;
    add(chain_.transform.window(axis, size, step),
        [=](auto& x, auto& sizes) { return x.window(axis, size.bind(sizes), step.bind(sizes)); });
  }

  void diagonal() {
    if (rank() < 2) return;
    const Axes axes = random_.permutation(rank());
    const Dim offset = some_size() - 2;
    add(chain_.transform.diagonal(offset, axes[0], axes[1]),
        [=](auto& x, auto& sizes) { return x.diagonal(offset.bind(sizes), axes[0], axes[1]); });
  }

  void push() {
    const Axes axes = random_.permutation(rank());
    const Paddings cells(rank(), {random_.between(0, 1), 0});
    const SymbolicView view = SymbolicView(shape_).permute(axes).pad(
        DimPaddings(rank(), {rank() > 0 ? cells[0].before : 0, 0}));
    add(chain_.transform.push(view),
        [=](auto& x, auto&) { return x.push(View(x.shape()).permute(axes).pad(cells)); });
  }

 private:
  Index rank() const { return std::ssize(shape_); }
  Index value(const Dim& dim) const { return dim.bind(chain_.witness); }
  Dim some_size() {
    return random_.one_in(2) ? random_.pick(chain_.variables) : random_.between(1, 3);
  }

  template <class Concrete>
  bool add(const Transform& next, const Concrete& concrete) {
    if (next.ndim() > 6 || value(next.numel()) > kMostElements || value(next.numel()) == 0)
      return false;
    chain_.transform = next;
    chain_.concrete_moves.emplace_back(concrete);
    return true;
  }

  Random& random_;
  SymbolicChain& chain_;
  Dims shape_;
};

}  // namespace

Indices bound(const Dims& dims, const Sizes& sizes) {
  Indices values;
  for (const Dim& dim : dims) values.push_back(dim.bind(sizes));
  return values;
}

Cells cells_of(const std::vector<SymbolicView>& views, const Sizes& sizes) {
  if (views.back().numel().bind(sizes) == 0) return {};
  Oracle below{{}, nullptr};
  for (const SymbolicView& view : views) {
    if (view.numel().bind(sizes) == 0) {
      below = {{0}, [](const Indices&) { return kPadding - 1; }};
      continue;
    }
    const Strides strides = bound(view.strides(), sizes);
    const Ranges mask = bound_pairs<Range>(view.mask().value_or(DimRanges()), sizes);
    const Index offset = view.offset().bind(sizes);
    below = {bound(view.shape(), sizes), [=](const Indices& index) {
               Index position = offset;
               for (std::size_t i = 0; i < index.size(); ++i) {
                 if (!mask.empty() && !mask[i].contains(index[i])) return kPadding;
                 position += index[i] * strides[i];
               }
               if (view.is_all_padding()) return kPadding;
               return below.cell ? below.cell(below.index_of(position)) : position;
             }};
  }
  return below.cells();
}

SymbolicChain::SymbolicChain(Random& random, SymbolicMoves moves, Index most_steps) {
  for (const char* name : {"a", "b", "c"}) {
    witness.push_back({name, random.between(1, 4)});
    variables.emplace_back(name, random.between(0, std::min<Index>(witness.back().value, 2)),
                           random.one_in(2) ? 4 : Dim::kUnbounded);
  }
  Dims shape(random.between(0, 4));
  for (Dim& size : shape) {
    size = (random.one_in(3) ? 1 : random.pick(variables)) * random.pick(Cells{1, 1, 2, 3});
  }
  transform = Transform(shape);

  using Choice = void (Mover::*)();
  const Choice choices[] = {&Mover::splice, &Mover::splice,   &Mover::permute, &Mover::flip,
                            &Mover::pad,    &Mover::expand,   &Mover::shrink,  &Mover::step,
                            &Mover::window, &Mover::diagonal, &Mover::push,    &Mover::splice};
  const Index last[] = {1, 2, 5, 11};
  for (Index count = random.between(1, most_steps); count > 0; --count) {
    Mover mover(random, *this);
    (mover.*choices[random.between(0, last[static_cast<int>(moves)])])();
  }
}

Sizes SymbolicChain::random_sizes(Random& random) const {
  Sizes sizes = witness;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (random.one_in(2)) sizes[i].value = random.between(variables[i].lower_bound(), 4);
  }
  return sizes;
}

Sizes SymbolicChain::used_by(const Transform& user, Sizes sizes) {
  const std::vector<std::string> names = user.variables();
  std::erase_if(sizes,
                [&](const NamedSize& size) { return std::ranges::count(names, size.name) == 0; });
  return sizes;
}

Layout SymbolicChain::bound_then_moved(const Sizes& sizes) const {
  Layout layout(bound(transform.input_shape(), sizes));
  for (const auto& move : concrete_moves) layout = move(layout, sizes);
  return layout;
}

}  // namespace plica::testing
