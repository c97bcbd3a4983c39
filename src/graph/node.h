// Pending work. Each kind of it is a class in a file of its own, and nothing else asks for the
// kind.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/source.h"
#include "plan/expression.h"

namespace plica {

class Lowering;

// Work that gives `size` elements in row-major order. No operand is empty.
class Node {
 public:
  Node(std::vector<Operand> inputs, DType type, Index elements)
      : operands(std::move(inputs)), dtype(type), size(elements) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  // For `explain`: "add", "join of 3 pieces".
  virtual std::string describe() const = 0;
  // Adds what tells it from others of its kind with the same type, size and needed operands.
  virtual void append_key(plan::Key& /*key*/, Range /*wanted*/) const {}

  // The operands that the elements in `wanted` need, and the elements of one of those.
  virtual Range operands_for(Range /*wanted*/) const { return {0, std::ssize(operands)}; }
  virtual Range demand_on(std::size_t /*operand*/, Range wanted) const { return wanted; }
  // The elements that are computed when those are wanted.
  virtual Range computed_for(Range wanted) const { return wanted; }

  // For each element of the result, in additions.
  virtual double cost() const { return 0; }
  // Whether its result goes through memory whoever reads it, so that keeping it costs no time.
  virtual bool has_own_pass() const { return false; }
  // Whether its pending operands go through memory.
  virtual bool stores_operands() const { return false; }
  // Whether it only moves the bytes of its operands, and so can do that in smaller elements.
  virtual bool only_moves() const { return false; }

  // Writes it in the planner's terms, in elements of `unit` bytes if it only moves, and else in its
  // own. Only the elements in `wanted` need be right.
  virtual plan::NodeId lower(Lowering& lowering, Range wanted, int unit) const = 0;

  // The same work on other operands with `elements` each, if it goes element by element.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the kinds that can do it keep them.
  virtual std::unique_ptr<Node> with_operands(std::vector<Operand> /*others*/,
                                              Index /*elements*/) const {
    return nullptr;
  }

  // For drawing: the element of an operand that an element shows, if there is just one.
  struct Origin {
    std::size_t operand;
    Index element;
  };
  virtual std::optional<Origin> origin_of(Index /*element*/) const { return std::nullopt; }

  double bytes() const { return static_cast<double>(size) * itemsize(dtype); }

  std::vector<Operand> operands;
  const DType dtype;
  const Index size;
  int unit = 1;  // The largest element that no bitcast among the operands cuts.

  // What lies under it, itself or through other nodes. Once some of those have become memory, these
  // may overstate.
  struct Below {
    int depth = 0;
    double largest_read = 0;   // In bytes.
    double most_work = 0;      // Of any one node, in additions.
    bool has_exposed = false;  // Only `fuse` allows that.
    bool has_file = false;
    bool has_state = false;
  } below;
  // Works those out from the operands.
  void look_below();

  // How often it has been computed without being kept. Parts count in proportion.
  double times_computed = 0;

  // One for each operand, once it is in the index of readers. Until then it is in a list.
  std::vector<ReaderIndex::Entry> entries;
  Source* older = nullptr;
  Source* newer = nullptr;
};

// The largest element in which `operand` can be read down to memory or a conversion.
int common_unit(const Operand& operand);

// The elements of a pending source that hold those of an operand over it.
Range demand_through(const Operand& operand, Range elements);

}  // namespace plica
