#pragma once

#include "base/shapes.h"
#include "graph/lowering.h"

namespace plica {

// An element lies `step` bytes further on in operand 0 for each count of its index in operand 1.
struct TakePrimitive final : plan::Primitive {
  TakePrimitive(Index bytes, Index count) : step(bytes), limit(count) {}

  std::string name() const override { return "take"; }
  void append_key(plan::Key& key) const override { key.add(step, limit); }
  bool reads_anywhere(std::size_t operand) const override { return operand == 0; }

  Index step;
  Index limit;  // The size of that axis.
};

// `values` at `indices` along an axis. Those are int64, within range, and of the result's shape,
// which along the other axes is that of `values` too.
class Take final : public Node {
 public:
  Take(const Operand& values, const Operand& indices, int axis)
      : Node({values, indices}, values.dtype, indices.layout.numel()), axis_(axis) {}

  std::string describe() const override { return "take"; }
  void append_key(plan::Key& key, Range /*wanted*/) const override { key.add(axis_); }

  Range demand_on(std::size_t operand, Range /*wanted*/) const override {
    return {0, operands[operand].layout.numel()};
  }
  Range computed_for(Range /*wanted*/) const override { return {0, size}; }
  double cost() const override { return kCost; }
  bool has_own_pass() const override { return true; }
  bool stores_operands() const override { return true; }

  plan::NodeId lower(Lowering& lowering, Range /*wanted*/, int /*unit*/) const override {
    const Shape shape = operands[1].layout.shape();
    auto [values, map] = lowering.strided(operands[0]);
    const auto [indices, index_map] = lowering.strided(operands[1]);
    const Index step = operands[0].layout.top().dim(axis_) > 1 ? map.strides[axis_] : 0;
    map.strides[axis_] = 0;
    const AffineMap results = AffineMap{0, contiguous_strides(shape)}.times(itemsize(dtype));
    return lowering.add(
        {plan::Opaque{std::make_shared<TakePrimitive>(step, operands[0].layout.top().dim(axis_)),
                      {values, indices},
                      {shape, {results, map, index_map}}},
         size, itemsize(dtype)});
  }

 private:
  static constexpr double kCost = 4;

  int axis_;
};

}  // namespace plica
