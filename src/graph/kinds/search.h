#pragma once

#include "graph/lowering.h"

namespace plica {

// For each value of operand 0 along the first axis of the box, how many of operand 1 along the
// second come before it. Those are sorted as `SortPrimitive` does it.
struct SearchPrimitive final : plan::Primitive {
  SearchPrimitive(DType values, bool after_equals) : type(values), passes_equals(after_equals) {}

  std::string name() const override { return "binary search"; }
  void append_key(plan::Key& key) const override { key.add(type, passes_equals); }
  std::size_t whole_axes() const override { return 1; }

  DType type;
  bool passes_equals;
};

// Both operands are vectors of one type.
class Search final : public Node {
 public:
  Search(const Operand& values, const Operand& sorted, bool passes_equals)
      : Node({values, sorted}, int64, values.layout.numel()), passes_equals_(passes_equals) {}

  std::string describe() const override { return "binary search"; }
  void append_key(plan::Key& key, Range /*wanted*/) const override { key.add(passes_equals_); }

  Range demand_on(std::size_t operand, Range /*wanted*/) const override {
    return {0, operands[operand].layout.numel()};
  }
  Range computed_for(Range /*wanted*/) const override { return {0, size}; }
  double cost() const override { return kCost; }
  bool has_own_pass() const override { return true; }
  bool stores_operands() const override { return true; }

  plan::NodeId lower(Lowering& lowering, Range /*wanted*/, int /*unit*/) const override {
    const auto [values, value_map] = lowering.strided(operands[0]);
    const auto [sorted, sorted_map] = lowering.strided(operands[1]);
    Box box{{size, operands[1].layout.numel()},
            {{0, {itemsize(int64), 0}},
             {value_map.offset, {value_map.strides[0], 0}},
             {sorted_map.offset, {0, sorted_map.strides[0]}}}};
    return lowering.add(
        {plan::Opaque{std::make_shared<SearchPrimitive>(operands[0].dtype, passes_equals_),
                      {values, sorted},
                      std::move(box)},
         size, itemsize(int64)});
  }

 private:
  static constexpr double kCost = 32;

  bool passes_equals_;
};

}  // namespace plica
