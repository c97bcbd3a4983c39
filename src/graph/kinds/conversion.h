#pragma once

#include "graph/lowering.h"

namespace plica {

// Operand 0 under another type.
class Conversion final : public Node {
 public:
  using Node::Node;

  std::string describe() const override { return "cast to " + std::string(name(dtype)); }
  double cost() const override { return plan::cost_of(plan::Operation::cast); }

  plan::NodeId lower(Lowering& lowering, Range wanted, int /*unit*/) const override {
    return lowering.as_type(lowering.elements_of(operands[0], wanted), operands[0].dtype, dtype);
  }

  std::unique_ptr<Node> with_operands(std::vector<Operand> others, Index elements) const override {
    return std::make_unique<Conversion>(std::move(others), dtype, elements);
  }
  std::optional<Origin> origin_of(Index element) const override { return Origin{0, element}; }
};

}  // namespace plica
