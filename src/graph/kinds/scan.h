#pragma once

#include <utility>

#include "base/shapes.h"
#include "graph/lowering.h"

namespace plica {

// Running results along the last axis of the box. A second operand has a start for each line.
struct ScanPrimitive final : plan::Primitive {
  ScanPrimitive(plan::Operation combine, DType elements) : operation(combine), type(elements) {}

  std::string name() const override {
    return std::string("scan by ") + plan::definition(operation).name;
  }
  void append_key(plan::Key& key) const override { key.add(operation, type); }
  std::size_t whole_axes() const override { return 1; }

  plan::Operation operation;
  DType type;
};

// Running results along the middle one of the operand's three axes, or only the last of each line.
class Scan final : public Node {
 public:
  Scan(plan::Operation operation, const Operand& terms, bool only_last)
      : Node({terms}, terms.dtype,
             terms.layout.numel() / (only_last ? terms.layout.top().dim(1) : 1)),
        primitive_(std::make_shared<ScanPrimitive>(operation, terms.dtype)) {}

  // Each result is then combined with the start of its line. `starts` repeat along the lines.
  Scan(plan::Operation operation, const Operand& terms, const Operand& starts)
      : Scan(operation, terms, false) {
    operands.push_back(starts);
  }

  std::string describe() const override { return primitive_->name(); }
  void append_key(plan::Key& key, Range /*wanted*/) const override { primitive_->append_key(key); }

  Range demand_on(std::size_t /*operand*/, Range /*wanted*/) const override { return {0, terms()}; }
  Range computed_for(Range /*wanted*/) const override { return {0, size}; }
  double cost() const override { return static_cast<double>(terms()) / static_cast<double>(size); }
  bool has_own_pass() const override { return true; }
  bool stores_operands() const override { return true; }

  plan::NodeId lower(Lowering& lowering, Range /*wanted*/, int /*unit*/) const override {
    const Shape shape = operands[0].layout.shape();
    const AffineMap results{0,
                            size < terms() ? Strides{shape[2], 0, 1} : contiguous_strides(shape)};
    plan::Opaque scan{primitive_, {}, {shape, {results.times(itemsize(dtype))}}};
    Box& box = scan.box;
    for (const Operand& operand : operands) {
      const auto [source, map] = lowering.strided(operand);
      scan.operands.push_back(source);
      box.maps.push_back(map);
    }
    std::swap(box.sizes[1], box.sizes[2]);
    for (AffineMap& each : box.maps) std::swap(each.strides[1], each.strides[2]);
    return lowering.add({std::move(scan), size, itemsize(dtype)});
  }

 private:
  Index terms() const { return operands[0].layout.numel(); }

  std::shared_ptr<const ScanPrimitive> primitive_;
};

}  // namespace plica
