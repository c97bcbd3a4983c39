// The part of the graph that some results need. All of this needs the lock of lock.h.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "graph/lock.h"
#include "graph/node.h"

namespace plica {

// What one evaluation makes: perhaps a value at a destination, and memory for some pending sources.
struct Results {
  const Operand* destination = nullptr;
  const Operand* value = nullptr;  // With as many elements, and some. It is converted if need be.
  std::vector<std::shared_ptr<Source>> kept = {};

  int count() const { return static_cast<int>(kept.size()) + (value != nullptr ? 1 : 0); }
};

// One walk finds the nodes, the memory that they read, and the key of their plan. The key names
// memory only by its slot, so it is the same for any numbers, addresses and slices of one shape.
class Subgraph {
 public:
  Subgraph(Graph& graph, const Results& results, plan::Key& key);

  struct Entry {
    Source* source;
    Range wanted;            // Empty if no element is.
    Index readers = 0;       // Those within the subgraph.
    bool is_stored = false;  // Whether one of those makes it go through memory.
  };
  // Valid until the lock is let go.
  std::span<Entry> entries() { return entries_; }
  bool contains(const Source& source) const { return source.pending && source.walk == walk_; }
  const Entry& entry_of(const Source& source) const { return entries_[source.index]; }
  // The elements for which a node is lowered: at least one.
  Range lowered_for(const Source& source) const;

  // The slot whose memory begins at the origin of an operand that is not pending.
  int slot_of(const Operand& operand) const;

  // Those of the results come first.
  std::vector<Buffer> slots;
  SmallVector<Footprint, 16> read;                 // Of each slot.
  std::vector<std::shared_ptr<Source>> constants;  // They hold their own memory.

 private:
  struct Waiting {
    Index sequence;
    Index entry;

    auto operator<=>(const Waiting&) const = default;
  };

  void want(const Operand& operand, Range elements);
  Entry& want(Source& source, Range elements);
  void visit(Index index);
  void add_layout(const Operand& operand, Index origin);
  int find_slot(Place place) const;

  plan::Key& key_;
  Index walk_;
  SmallVector<Entry, 64> entries_;
  SmallVector<Waiting, 32> waiting_;  // A heap.
  SmallVector<Place, 32> places_;     // Of each slot.
  std::map<Place, int> later_slots_;  // Those that a search would take long to find.
};

}  // namespace plica
