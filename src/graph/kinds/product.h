#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "graph/lowering.h"
#include "plan/call.h"

namespace plica {

// Sums the products of two operands along the axes on which the destination stands still.
struct ProductPrimitive final : plan::Primitive {
  // As in a matrix product, the left operand has M by K elements, and the right one K by N.
  enum Group : std::uint8_t { kBatch, kM, kN, kK };
  static Group group_of(const plan::Call& call, std::size_t axis);
  // Orders and fuses the axes of the call's box.
  static void tidy(plan::Call& call);

  explicit ProductPrimitive(DType terms) : type(terms) {}

  std::string name() const override { return "product"; }
  std::string describe(const plan::Call& call) const override;
  void append_key(plan::Key& key) const override { key.add(type); }
  bool fuses() const override { return true; }
  std::optional<DType> summed_type() const override { return type; }

  DType type;  // A float, a complex number or an integer, with parts of 32 or 64 bits.
};

// Each element of the first `kept` axes of `sizes` sums products along the others. `axes` says for
// each axis of each operand which of those it is. No size is 1.
class Product final : public Node {
 public:
  Product(std::vector<Operand> factors, std::array<Axes, 2> axes, Shape sizes, std::size_t kept,
          DType type);

  std::string describe() const override;
  void append_key(plan::Key& key, Range wanted) const override;

  Range demand_on(std::size_t operand, Range /*wanted*/) const override {
    return {0, operands[operand].layout.numel()};
  }
  Range computed_for(Range wanted) const override;
  double cost() const override;
  bool has_own_pass() const override { return true; }

  plan::NodeId lower(Lowering& lowering, Range wanted, int unit) const override;

 private:
  Index terms() const;
  plan::NodeId lower_in_pieces(Lowering& lowering, plan::Opaque whole, Index results) const;

  std::array<Axes, 2> axes_;
  Shape sizes_;
  std::size_t kept_;
};

}  // namespace plica
