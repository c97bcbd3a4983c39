#include "support/chains.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

namespace plica::testing {
namespace {

using Candidate = std::optional<Operation>;

// An operation that is spelt the same on all three.
template <class Move>
Operation on_all(std::string text, const Move& move) {
  return {std::move(text), move, move, move};
}

Index random_axis(Random& random, const Shape& shape) {
  return random.between(0, std::ssize(shape) - 1);
}

Candidate reshape(Random& random, const Shape& shape) {
  Shape to = random.factors(Oracle::numbered(shape).size());
  if (!shape.empty() && random.one_in(2)) {  // Regroup a few neighbouring axes only.
    const Index first = random_axis(random, shape);
    const Index last = random.between(first, std::ssize(shape) - 1);
    to = {};
    Index count = 1;
    for (Index i = 0; i < std::ssize(shape); ++i) {
      if (i < first || i > last) to.push_back(shape[i]);
      if (i >= first && i <= last) count *= shape[i];
      for (const Index size : i == last ? random.factors(count) : Shape{}) to.push_back(size);
    }
  }
  return on_all("reshape" + to_string(to), [=](const auto& x) { return x.reshape(to); });
}

Candidate permute(Random& random, const Shape& shape) {
  const Axes axes = random.permutation(std::ssize(shape));
  return on_all("permute" + to_string(axes), [=](const auto& x) { return x.permute(axes); });
}

Candidate flip(Random& random, const Shape& shape) {
  Axes axes;
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    if (random.one_in(2)) axes.push_back(axis);
  }
  return on_all("flip" + to_string(axes), [=](const auto& x) { return x.flip(axes); });
}

Candidate slice(Random& random, const Shape& shape) {
  Ranges bounds;
  Strides steps;
  std::vector<Subscript> subscripts;
  std::string text;
  for (const Index size : shape) {
    Range range{0, size};
    if (random.one_in(2)) range.begin = random.between(0, size / 2);
    if (random.one_in(2)) range.end = random.between(std::min(range.begin + 1, size), size);
    if (random.one_in(100)) range.end = range.begin;
    bounds.push_back(range);
    steps.push_back(random.one_in(4) ? random.between(2, 4) : 1);
    subscripts.emplace_back(Slice{range.begin, range.end, steps.back()});
    text += fmt::format("{}:{}:{},", range.begin, range.end, steps.back());
  }
  return Operation{"slice(" + text + ")", [=](const Oracle& x) { return x.slice(bounds, steps); },
                   [=](const Tensor& x) { return x.index(subscripts); },
                   [=](const Layout& x) { return x.shrink(bounds).step(steps); }};
}

Candidate diagonal(Random& random, const Shape& shape) {
  if (shape.size() < 2 || !random.one_in(3)) return std::nullopt;
  const Axes axes = random.permutation(std::ssize(shape));
  const Index offset = random.between(-1, 1);
  return on_all(fmt::format("diagonal({}, {}, {})", offset, axes[0], axes[1]),
                [=](const auto& x) { return x.diagonal(offset, axes[0], axes[1]); });
}

Candidate expand(Random& random, const Shape& shape) {
  Shape unit = shape;
  const Index axis = random.between(0, std::ssize(shape));
  unit.insert(unit.begin() + axis, 1);
  Shape to = unit;
  to[axis] = random.one_in(4) ? random.between(5, 40) : random.between(2, 4);
  return on_all("reshape" + to_string(unit) + ".expand" + to_string(to),
                [=](const auto& x) { return x.reshape(unit).expand(to); });
}

Candidate window(Random& random, const Shape& shape) {
  if (shape.empty()) return std::nullopt;
  const Index axis = random_axis(random, shape);
  if (shape[axis] == 0) return std::nullopt;
  const Index size =
      random.between(1, random.one_in(3) ? shape[axis] : std::min<Index>(shape[axis], 4));
  const Index step = random.between(1, size + 1);
  return on_all(fmt::format("window({}, {}, {})", axis, size, step),
                [=](const auto& x) { return x.window(axis, size, step); });
}

Operation pad_with(Random& random, const Shape& shape, PadMode mode, Index fill) {
  Paddings pairs;
  std::string text;
  for (const Index size : shape) {
    const bool skip = random.one_in(2) || (size == 0 && mode != PadMode::Constant);
    const Index most = random.one_in(8) ? 2 * size + 1 : 3;
    pairs.push_back(skip ? Padding{} : Padding{random.between(0, most), random.between(0, most)});
    text += fmt::format("{}:{},", pairs.back().before, pairs.back().after);
  }
  return {fmt::format("pad({} mode {}, {})", text, static_cast<int>(mode), fill),
          [=](const Oracle& x) { return x.pad(pairs, mode, -fill); },
          [=](const Tensor& x) { return x.pad(pairs, mode, fill); },
          [=](const Layout& x) { return x.pad(pairs); }};
}

Candidate mask(Random& random, const Shape& shape) {
  return pad_with(random, shape, PadMode::Constant, -kPadding);
}

Candidate pad(Random& random, const Shape& shape) {
  const auto mode = static_cast<PadMode>(random.between(0, 4));
  return pad_with(random, shape, mode, mode == PadMode::Constant ? random.between(2, 8) : 0);
}

Candidate roll(Random& random, const Shape& shape) {
  if (shape.empty()) return std::nullopt;
  const Axes axes = {random_axis(random, shape), random_axis(random, shape)};
  const Indices shifts = {random.between(-70, 70), random.between(-3, 3)};
  const auto move = [=](const auto& x) { return x.roll(shifts, axes); };
  return Operation{"roll(" + to_string(shifts) + ", " + to_string(axes) + ")", move, move};
}

Candidate tile(Random& random, const Shape& shape) {
  Shape repeats = shape;
  for (Index& count : repeats) count = random.one_in(2) ? random.between(2, 3) : 1;
  const auto move = [=](const auto& x) { return x.tile(repeats); };
  return Operation{"tile" + to_string(repeats), move, move};
}

// Joins the tensor with its own mirror image.
Candidate join(Random& random, const Shape& shape) {
  if (shape.empty()) return std::nullopt;
  const Index axis = random_axis(random, shape);
  const Index mirrored = random_axis(random, shape);
  if (random.one_in(2)) {
    return Operation{fmt::format("concat(flip {}, axis {})", mirrored, axis),
                     [=](const Oracle& x) { return x.concat(x.flip({mirrored}), axis); },
                     [=](const Tensor& x) { return concat({x, x.flip({mirrored})}, axis); }};
  }
  Shape unit = shape;
  unit.insert(unit.begin() + axis + 1, 1);
  return Operation{fmt::format("stack(flip {}, axis {})", mirrored, axis + 1),
                   [=](const Oracle& x) {
                     return x.reshape(unit).concat(x.flip({mirrored}).reshape(unit), axis + 1);
                   },
                   [=](const Tensor& x) { return stack({x, x.flip({mirrored})}, axis + 1); }};
}

constexpr Candidate (*kMakers[])(Random&, const Shape&) = {
    reshape, reshape, permute, permute, flip, slice, diagonal,
    expand,  window,  mask,    pad,     roll, tile,  join};
constexpr Index kMakersOf[] = {7, 9, 10, 14};  // In the order of `Moves`.

}  // namespace

Index Random::between(Index low, Index high) {
  const auto count = static_cast<std::uint64_t>(high - low + 1);
  if (script_.empty()) return low + static_cast<Index>(engine_() % count);
  std::uint64_t choice = 0;
  for (std::uint64_t left = count - 1; left > 0 && !script_.empty(); left >>= 8) {
    choice = choice << 8 | script_.front();
    script_ = script_.subspan(1);
  }
  return low + static_cast<Index>(choice % count);
}

Shape Random::shape(Index most_rank, std::span<const Index> sizes, Index most) {
  Shape chosen;
  Index count = 1;
  for (Index tries = between(1, most_rank); tries > 0; --tries) {
    const Index size = pick(sizes);
    if (count * size > most) continue;
    chosen.insert(chosen.begin() + between(0, std::ssize(chosen)), size);
    count *= size;
  }
  return chosen;
}

Shape Random::factors(Index count) {
  Shape shape(between(1, 4), 1);
  if (count == 0) shape[between(0, std::ssize(shape) - 1)] = 0;
  for (Index prime = 2; count > 1; ++prime) {
    for (; count % prime == 0; count /= prime) shape[between(0, std::ssize(shape) - 1)] *= prime;
  }
  return shape;
}

Axes Random::permutation(Index rank) {
  Axes axes(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  for (Index i = rank - 1; i > 0; --i) std::swap(axes[i], axes[between(0, i)]);
  return axes;
}

int seeds(int usual) {
  const char* effort = std::getenv("PLICA_TEST_EFFORT");
  return effort == nullptr ? usual : static_cast<int>(usual * std::strtod(effort, nullptr));
}

Chain::Chain(Random& random, const Oracle& source, Moves moves, Index most_steps,
             Index most_elements)
    : oracle(source), text(to_string(source.shape)) {
  for (const Index steps = random.between(1, most_steps); std::ssize(operations) < steps;) {
    const auto make = kMakers[random.between(0, kMakersOf[static_cast<int>(moves)] - 1)];
    Candidate operation = make(random, oracle.shape);
    if (!operation) continue;
    Oracle next = operation->on_oracle(oracle);
    if (next.size() > most_elements) continue;
    oracle = std::move(next);
    text += "." + operation->text;
    operations.push_back(std::move(*operation));
  }
}

Layout Chain::apply(Layout layout) const {
  for (const Operation& operation : operations) layout = operation.on_layout(layout);
  return layout;
}

Tensor Chain::apply(Tensor tensor) const {
  for (const Operation& operation : operations) tensor = operation.on_tensor(tensor);
  return tensor;
}

}  // namespace plica::testing
