#pragma once

#include <fmt/core.h>

#include <utility>

#include "base/shapes.h"
#include "graph/lowering.h"
#include "plan/call.h"

namespace plica {

// A stable sort of each line along the last axis of the box. The two zeros tie, and NaN is the
// largest. If only the first results of a line are kept, they lie along the axis before it.
struct SortPrimitive final : plan::Primitive {
  SortPrimitive(DType values, bool from_largest, bool places, bool only_first)
      : type(values), descends(from_largest), gives_places(places), is_cut(only_first) {}

  std::string name() const override { return gives_places ? "argsort" : "sort"; }
  std::string describe(const plan::Call& call) const override {
    return fmt::format("lines of {}", call.box.sizes.back());
  }
  void append_key(plan::Key& key) const override { key.add(type, descends, gives_places, is_cut); }
  std::size_t whole_axes() const override { return is_cut ? 2 : 1; }
  bool fuses() const override { return true; }

  DType type;
  bool descends;
  bool gives_places;  // As int64, instead of the values.
  bool is_cut;
};

// The first `kept` of each line of the operand along an axis, in sorted order.
class Sort final : public Node {
 public:
  Sort(const Operand& values, int axis, Index kept, bool descends, bool gives_places)
      : Node({values}, gives_places ? int64 : values.dtype,
             values.layout.numel() / values.layout.top().dim(axis) * kept),
        primitive_(values.dtype, descends, gives_places, kept < values.layout.top().dim(axis)),
        axis_(axis),
        kept_(kept) {}

  std::string describe() const override { return primitive_.name(); }
  void append_key(plan::Key& key, Range /*wanted*/) const override {
    primitive_.append_key(key);
    key.add(axis_);
  }

  Range demand_on(std::size_t /*operand*/, Range /*wanted*/) const override {
    return {0, operands[0].layout.numel()};
  }
  Range computed_for(Range wanted) const override {
    return rows_around(wanted, size, axis_ == 0 ? 1 : operands[0].layout.top().dim(0));
  }
  double cost() const override {
    return kCost * static_cast<double>(operands[0].layout.numel()) / static_cast<double>(size);
  }
  bool has_own_pass() const override { return true; }

  plan::NodeId lower(Lowering& lowering, Range wanted, int /*unit*/) const override {
    Shape shape = operands[0].layout.shape();
    const Index length = std::exchange(shape[axis_], kept_);
    const AffineMap written = AffineMap{0, contiguous_strides(shape)}.times(itemsize(dtype));
    const auto [values, read] = lowering.distinct(operands[0], operands[0].dtype);
    Box box{shape, {written, read}};
    box.erase(axis_);
    const auto add_axis = [&](Index count, Index to, Index from) {
      box.sizes.push_back(count);
      box.maps[0].strides.push_back(to);
      box.maps[1].strides.push_back(from);
    };
    if (primitive_.is_cut) add_axis(kept_, written.strides[axis_], 0);
    add_axis(length, primitive_.is_cut ? 0 : written.strides[axis_], read.strides[axis_]);
    const Range part = computed_for(wanted);
    keep_rows(box, part, size);
    plan::Opaque sort{std::make_shared<SortPrimitive>(primitive_), {values}, std::move(box)};
    return lowering.placed(lowering.add({std::move(sort), part.size(), itemsize(dtype)}),
                           part.begin, size);
  }

 private:
  static constexpr double kCost = 32;

  SortPrimitive primitive_;
  int axis_;
  Index kept_;
};

}  // namespace plica
