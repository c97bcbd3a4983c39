#pragma once

#include <algorithm>

#include "base/checked.h"
#include "base/text.h"
#include "graph/lowering.h"

namespace plica {

// Rows that take their elements from each operand in turn.
class Concatenation final : public Node {
 public:
  Concatenation(std::vector<Operand> pieces, Index rows, DType type, Index elements)
      : Node(std::move(pieces), type, elements), rows_(rows), starts_{0} {
    for (const Operand& piece : operands)
      starts_.push_back(starts_.back() + piece.layout.numel() / rows);
  }

  std::string describe() const override {
    return "join of " + counted(std::ssize(operands), "piece", "pieces");
  }
  void append_key(plan::Key& key, Range wanted) const override {
    key.add(rows_, starts_[operands_for(wanted).begin]);
  }

  Range operands_for(Range wanted) const override {
    if (rows_ > 1) return {0, std::ssize(operands)};
    return {piece_at(wanted.begin), piece_at(wanted.end - 1) + 1};
  }

  Range demand_on(std::size_t operand, Range wanted) const override {
    const Index width = starts_[operand + 1] - starts_[operand];
    // How many of this piece's elements come before an element of the result.
    const auto before = [&](Index element) {
      return element / row() * width +
             std::clamp<Index>(element % row() - starts_[operand], 0, width);
    };
    return {before(wanted.begin), before(wanted.end)};
  }
  bool only_moves() const override { return true; }

  plan::NodeId lower(Lowering& lowering, Range wanted, int bytes) const override {
    const Index parts = itemsize(dtype) / bytes;
    const Index all = checked_mul("bitcast", size, parts);
    const Range pieces = operands_for(wanted);
    const Index skipped = starts_[pieces.begin];
    plan::Joined join;
    for (Index i = pieces.begin; i < pieces.end; ++i) {
      join.ends.push_back((starts_[i + 1] - skipped) * parts);
      join.pieces.push_back(lowering.operand(operands[i], bytes));
    }
    const Index count = join.ends.back() * rows_;
    return lowering.placed(lowering.add({std::move(join), count, bytes}), skipped * parts, all);
  }

  std::optional<Origin> origin_of(Index element) const override {
    const Index column = element % row();
    const auto piece = static_cast<std::size_t>(piece_at(column));
    return Origin{
        piece, element / row() * (starts_[piece + 1] - starts_[piece]) + column - starts_[piece]};
  }

 private:
  Index row() const { return starts_.back(); }
  Index piece_at(Index column) const {
    return std::ranges::upper_bound(starts_, column) - starts_.begin() - 1;
  }

  Index rows_;
  std::vector<Index> starts_;  // Of each piece in a row, and then its end.
};

}  // namespace plica
