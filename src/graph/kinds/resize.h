#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/shapes.h"
#include "graph/lowering.h"
#include "plan/call.h"

namespace plica {

// The rows that make one row of a resized axis.
struct Taps {
  std::int64_t first;
  std::int64_t count;
};

// Weighted sums of neighbours along one axis, and then perhaps along another. For each of those in
// turn, the box ends with the result's axis and the operand's. Operand 0 has the values, and two
// more for each axis have a `Taps` and a row of weights for each index of the result.
//
// Floats are multiplied and then added, in the order of the taps. For bytes, a value has
// `kValueBits` after the point and an int16 weight `kWeightBits`, and each product is rounded to
// one bit fewer than a value has. Each axis's sums are then clipped to the range of a byte.
struct ResizePrimitive final : plan::Primitive {
  static constexpr int kValueBits = 7;
  static constexpr int kWeightBits = 14;

  // One axis. The taps of a result lie within `width` rows around its centre.
  struct Turn {
    // The most rows that so many results read. Rounding may move them by one.
    Index window(Index results) const {
      return static_cast<Index>(std::ceil(scale() * static_cast<double>(results - 1))) + width + 1;
    }
    double scale() const { return static_cast<double>(from) / static_cast<double>(to); }

    Index from;
    Index to;
    Index width;        // Also the length of a row of weights.
    Index skipped = 0;  // The rows before those of a block.
  };

  ResizePrimitive(DType values, bool clipped) : type(values), clips(clipped) {}

  std::string name() const override { return "resize"; }
  std::string describe(const plan::Call& /*call*/) const override {
    std::string text = type == uint8 ? "fixed point" : std::string(plica::name(type));
    for (const Turn& turn : turns) text += fmt::format(", {} to {}", turn.from, turn.to);
    return text;
  }
  void append_key(plan::Key& key) const override {
    key.add(type, clips, turns.size());
    for (const Turn& turn : turns) key.add(turn.from, turn.to, turn.width);
  }
  std::size_t whole_axes() const override { return 2 * turns.size(); }
  bool fuses() const override { return true; }
  bool may_cut(const Box& box, std::size_t axis) const override {
    return axis < axis_of(box, 0) || (axis - axis_of(box, 0)) % 2 == 0;
  }
  std::shared_ptr<const Primitive> narrow(Indices& start, Shape& sizes) const override {
    auto block = std::make_shared<ResizePrimitive>(*this);
    std::size_t axis = sizes.size() - whole_axes();
    for (Turn& turn : block->turns) {
      const auto centre =
          static_cast<Index>((static_cast<double>(start[axis]) + 0.5) * turn.scale());
      const Index rows = sizes[axis + 1] = std::min(turn.window(sizes[axis]) + 4, turn.from);
      turn.skipped = start[axis + 1] =
          std::clamp<Index>(centre - turn.width / 2 - 2, 0, turn.from - rows);
      axis += 2;
    }
    return block;
  }

  // The position in its box of the result's axis of that turn. The operand's axis follows it.
  std::size_t axis_of(const Box& box, std::size_t turn) const {
    return box.sizes.size() - whole_axes() + 2 * turn;
  }
  DType weight_type() const { return type == uint8 ? int16 : type; }

  DType type;  // uint8, float32 or float64.
  SmallVector<Turn, 2> turns;
  bool clips;  // Whether floats are clipped as bytes are.
};

// The first operand with `axes` resized, in that order, by the tables that follow it.
class Resize final : public Node {
 public:
  Resize(std::vector<Operand> inputs, Axes axes, Shape shape, ResizePrimitive primitive)
      : Node(std::move(inputs), primitive.type, product(shape)),
        primitive_(std::make_shared<ResizePrimitive>(std::move(primitive))),
        axes_(std::move(axes)),
        shape_(std::move(shape)) {}

  std::string describe() const override { return "resize"; }
  void append_key(plan::Key& key, Range /*wanted*/) const override {
    primitive_->append_key(key);
    for (const Index axis : axes_) key.add(axis);
  }

  Range demand_on(std::size_t operand, Range /*wanted*/) const override {
    return {0, operands[operand].layout.numel()};
  }
  Range computed_for(Range wanted) const override {
    return rows_around(wanted, size, std::ranges::count(axes_, 0) > 0 ? 1 : shape_[0]);
  }
  double cost() const override {
    return kCost *
           (1 + static_cast<double>(operands[0].layout.numel()) / static_cast<double>(size));
  }
  bool has_own_pass() const override { return true; }

  plan::NodeId lower(Lowering& lowering, Range wanted, int /*unit*/) const override {
    const AffineMap written = AffineMap{0, contiguous_strides(shape_)}.times(itemsize(dtype));
    const auto [values, read] = lowering.distinct(operands[0], dtype);
    plan::Opaque resize{primitive_, {values}, {{}, std::vector<AffineMap>(1 + operands.size())}};
    Box& box = resize.box;
    const auto add_axis = [&](Index count, Index to, Index from) {
      box.sizes.push_back(count);
      for (AffineMap& map : box.maps) map.strides.push_back(0);
      box.maps[0].strides.back() = to;
      box.maps[1].strides.back() = from;
    };
    for (Index axis = 0; axis < std::ssize(shape_); ++axis) {
      if (std::ranges::count(axes_, axis) == 0)
        add_axis(shape_[axis], written.strides[axis], read.strides[axis]);
    }
    for (const Index axis : axes_) {
      add_axis(shape_[axis], written.strides[axis], 0);
      for (int i = 0; i < 2; ++i) {
        const Operand& table = operands[resize.operands.size()];
        const auto [rows, map] = lowering.distinct(table, table.dtype);
        resize.operands.push_back(rows);
        box.maps[resize.operands.size()].strides.back() = map.strides[0];
      }
      add_axis(operands[0].layout.top().dim(axis), 0, read.strides[axis]);
    }
    const Range part = computed_for(wanted);
    keep_rows(box, part, size);
    return lowering.placed(lowering.add({std::move(resize), part.size(), itemsize(dtype)}),
                           part.begin, size);
  }

 private:
  static constexpr double kCost = 4;

  std::shared_ptr<const ResizePrimitive> primitive_;
  Axes axes_;
  Shape shape_;
};

}  // namespace plica
