#pragma once

#include <fmt/core.h>

#include "graph/lowering.h"

namespace plica {

// Each element combines the next `length` of the operand, which is converted first.
class Reduction final : public Node {
 public:
  Reduction(const plan::Reducer& reducer, Operand terms, Index length)
      : Node({}, reducer.result_type(), terms.layout.numel() / length),
        reducer_(reducer),
        length_(length) {
    operands.push_back(std::move(terms));
  }

  std::string describe() const override {
    return fmt::format("reduction of {} elements by {}", length_, reducer_.name());
  }
  void append_key(plan::Key& key, Range /*wanted*/) const override { reducer_.append_key(key); }

  Range demand_on(std::size_t /*operand*/, Range wanted) const override {
    return {wanted.begin * length_, wanted.end * length_};
  }
  double cost() const override { return static_cast<double>(length_); }
  bool has_own_pass() const override { return true; }

  plan::NodeId lower(Lowering& lowering, Range wanted, int /*unit*/) const override {
    const Range part = demand_on(0, wanted);
    const plan::NodeId terms =
        lowering.as_type(lowering.part_of(lowering.elements_of(operands[0], part), part),
                         operands[0].dtype, reducer_.type);
    const plan::Reduced reduced{reducer_, terms, length_};
    return lowering.placed(lowering.add({reduced, wanted.size(), itemsize(dtype)}), wanted.begin,
                           size);
  }

 private:
  plan::Reducer reducer_;
  Index length_;
};

}  // namespace plica
