// Swapping a reshape and a permute.
#include <plica/splice.h>

#include <algorithm>
#include <utility>

#include "symbolic/step.h"

namespace plica {
namespace {

using namespace symbolic;

// Axes of a reshape's input, and the axes of its output that hold the same elements.
struct Block {
  Range input;
  Range output;
};

Reshape simplest(const Reshape& reshape) { return reshape.simplify().value_or(reshape); }

std::vector<Block> blocks_of(const Reshape& reshape) {
  std::vector<Block> blocks;
  Index input = 0;
  Index output = 0;
  const auto add = [&](Index taken, Index given) {
    blocks.push_back({{input, input + taken}, {output, output + given}});
    input += taken;
    output += given;
  };
  const Reshape simple = simplest(reshape);
  for (const Splice& splice : simple.splices()) {
    while (output < splice.axis) add(1, 1);
    add(splice.count, std::ssize(splice.dims));
  }
  while (output < std::ssize(reshape.to())) add(1, 1);
  return blocks;
}

}  // namespace

// It works if the permute moves whole blocks. Unit axes hold no order, and may go anywhere.
std::optional<PermuteThenReshape> interchange(const Reshape& reshape, const Axes& axes) {
  const Step permute = make_step(reshape.to(), Move::kPermute, axes, {});
  const Axes places = inverse_permutation(permute.axes);
  const auto is_unit = [&](Index axis) { return reshape.to()[axis] == 1; };

  std::vector<Block> blocks = blocks_of(reshape);
  std::ranges::sort(blocks, {}, [&](const Block& block) {
    Index axis = block.output.begin;
    while (axis + 1 < block.output.end && is_unit(axis)) ++axis;
    return std::pair(block.output.size() > 0 ? places[axis] : -1, block.input.begin);
  });

  Axes first;
  Index last_place = -1;
  for (const auto& [input, output] : blocks) {
    for (Index axis = input.begin; axis < input.end; ++axis) first.push_back(axis);
    for (Index axis = output.begin; axis < output.end; ++axis) {
      if (!is_unit(axis) && places[axis] < std::exchange(last_place, places[axis])) {
        return std::nullopt;
      }
    }
  }
  const Dims permuted = make_step(reshape.from(), Move::kPermute, first, {}).shape;
  return PermuteThenReshape{first, simplest(Reshape::whole(permuted, permute.shape))};
}

// Read backwards, this is the case above.
std::optional<ReshapeThenPermute> interchange(const Axes& axes, const Reshape& reshape) {
  const Axes back = inverse_permutation(make_step(reshape.from(), Move::kPermute, axes, {}).axes);
  const std::optional<PermuteThenReshape> undone = interchange(reshape.inverse(), back);
  if (!undone) return std::nullopt;
  return ReshapeThenPermute{simplest(undone->reshape.inverse()), inverse_permutation(undone->axes)};
}

}  // namespace plica
