#pragma once

#include <algorithm>

#include "graph/lowering.h"

namespace plica {

// A row of plan/operations.h on operands of the result's shape, which become `working` first.
class Arithmetic final : public Node {
 public:
  Arithmetic(plan::Operation operation, DType working, std::vector<Operand> inputs, DType type,
             Index elements)
      : Node(std::move(inputs), type, elements), operation_(operation), working_(working) {}

  std::string describe() const override { return plan::definition(operation_).name; }
  void append_key(plan::Key& key, Range /*wanted*/) const override {
    key.add(operation_, working_);
  }
  double cost() const override { return plan::cost_of(operation_); }

  // It may go to scratch memory, so it is no larger than need be.
  plan::NodeId lower(Lowering& lowering, Range wanted, int /*unit*/) const override {
    const Range part = wanted.size() <= size / 2 ? wanted : Range{0, size};
    plan::Computed step{operation_, working_, {}};
    for (const Operand& each : operands) {
      const DType type = operands.size() == 3 && step.operands.empty() ? bool_ : working_;
      const plan::NodeId values = lowering.part_of(lowering.elements_of(each, wanted), part);
      step.operands.push_back(lowering.as_type(values, each.dtype, type));
    }
    const DType type = plan::result_of(operation_, working_);
    const plan::NodeId values = lowering.add({std::move(step), part.size(), itemsize(type)});
    return lowering.placed(lowering.as_type(values, type, dtype), part.begin, size);
  }

  std::unique_ptr<Node> with_operands(std::vector<Operand> others, Index elements) const override {
    return std::make_unique<Arithmetic>(operation_, working_, std::move(others), dtype, elements);
  }

  // The operand with the most distinct elements, unless another has as many.
  std::optional<Origin> origin_of(Index element) const override {
    const auto count = [](const Operand& each) {
      return each.source->constant ? 0 : each.element_bytes() / itemsize(each.dtype);
    };
    const auto main = std::ranges::max_element(operands, {}, count);
    const auto rivals = [&](const Operand& each) {
      return count(each) == count(*main) &&
             (each.source != main->source || each.layout != main->layout);
    };
    if (std::ranges::any_of(operands, rivals)) return std::nullopt;
    return Origin{static_cast<std::size_t>(main - operands.begin()), element};
  }

 private:
  plan::Operation operation_;
  DType working_;
};

}  // namespace plica
