#pragma once

#include "base/shapes.h"
#include "graph/lowering.h"
#include "layout/reach.h"
#include "layout/units.h"

namespace plica {

// Operand 0 read through views of its row-major order, the bottom one first. Padding reads operand
// 1. A constant pad is one masked view, and a roll or a tile is a range of the repeated axis.
class Rearrangement final : public Node {
 public:
  Rearrangement(std::vector<Operand> inputs, std::vector<View> views, DType type, Index elements)
      : Node(std::move(inputs), type, elements), views_(std::move(views)) {}

  std::string describe() const override {
    std::string text = operands.size() > 1 ? "padding" : "rearrangement";
    for (std::size_t i = views_.size(); i-- > 0;) text += "\nview " + to_string(views_[i]);
    return text;
  }

  void append_key(plan::Key& key, Range /*wanted*/) const override {
    key.add(views_.size());
    for (const View& view : views_) {
      key.add(view.ndim(), view.offset());
      for (const View::Axis& axis : view.axes())
        key.add(axis.size, axis.stride, axis.valid.begin, axis.valid.end);
    }
  }

  Range demand_on(std::size_t operand, Range wanted) const override {
    return operand == 0 ? reach(views_, wanted) : wanted;
  }
  bool only_moves() const override { return true; }

  plan::NodeId lower(Lowering& lowering, Range /*wanted*/, int bytes) const override {
    const plan::NodeId fill =
        operands.size() > 1 ? lowering.operand(operands[1], bytes) : plan::kNoNode;
    std::vector<View> views;
    views.reserve(views_.size());
    for (const View& view : views_)
      views.push_back(narrow(Layout(view), itemsize(dtype) / bytes).top());
    return lowering.through(views, lowering.operand(operands[0], bytes), fill);
  }

  std::optional<Origin> origin_of(Index element) const override {
    std::optional<Index> at = element;
    for (std::size_t i = views_.size(); i > 0 && at; --i)
      at = Layout(views_[i - 1]).position(unflatten(*at, views_[i - 1].shape()));
    return at ? Origin{0, *at} : Origin{1, element};
  }

 private:
  std::vector<View> views_;
};

}  // namespace plica
