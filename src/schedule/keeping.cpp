#include "schedule/keeping.h"

#include <algorithm>

#include "schedule/tuning.h"

namespace plica::schedule {
namespace {

constexpr double kShrinking = 4;
constexpr double kExpanding = 2;
// A result of files or of broadcasts may be of any size, and is kept only up to this one.
constexpr double kLargestUnasked = 64 << 20;

double share_computed(const Subgraph::Entry& entry) {
  const Node& node = *entry.source->pending;
  if (entry.wanted.size() == 0) return 0;
  return static_cast<double>(node.computed_for(entry.wanted).size()) /
         static_cast<double>(node.size);
}

// `is_read_in_part` says that the caller reads a part of this very source.
const char* reason_to_keep(const Subgraph::Entry& entry, bool is_read_in_part,
                           bool is_needed_later) {
  const Source& source = *entry.source;
  const Node& node = *source.pending;
  if (is_too_large(node)) return nullptr;
  const bool is_whole = share_computed(entry) == 1;
  if (node.times_computed >= 1) {
    if (is_read_in_part) return "its parts have cost as much as all of it";
    if ((node.has_own_pass() && is_whole) ||
        (is_needed_later && (node.cost() > 0 || entry.is_stored)))
      return "it is being computed again";
  }
  if (is_whole && !is_read_in_part && source.handles > 0 && node.below.has_state &&
      node.cost() > 0 && !expands(node)) {
    return "it has a handle, and continues a loop";
  }
  return nullptr;
}

// If some have been computed before, their order matters: the newest comes first. They may also lie
// on a loop's state by now.
std::vector<const Subgraph::Entry*> entries_to_review(Subgraph& subgraph) {
  std::vector<const Subgraph::Entry*> entries;
  entries.reserve(subgraph.entries().size());
  bool some_are_old = false;
  for (const Subgraph::Entry& entry : subgraph.entries()) {
    entries.push_back(&entry);
    some_are_old |= entry.source->pending->times_computed > 0;
  }
  if (!some_are_old) return entries;
  std::ranges::sort(entries, {}, [](const auto* entry) { return -entry->source->sequence; });
  for (std::size_t i = entries.size(); i-- > 0;) entries[i]->source->pending->look_below();
  return entries;
}

}  // namespace

bool is_too_large(const Node& node) {
  return (node.below.has_file || expands(node)) && node.bytes() > kLargestUnasked;
}
bool shrinks(const Node& node) { return kShrinking * node.bytes() <= node.below.largest_read; }
bool expands(const Node& node) { return node.bytes() > kExpanding * node.below.largest_read; }

std::vector<Kept> worth_keeping(Subgraph& subgraph, const Results& results) {
  std::vector<Kept> kept;
  if (subgraph.entries().size() == results.kept.size()) return kept;
  const Source* const asked = results.value != nullptr ? results.value->source.get() : nullptr;
  // Whether a node that stays pending, and may be asked for, reads it.
  std::vector<bool> is_read_later(subgraph.entries().size(), false);
  for (const Subgraph::Entry* const entry : entries_to_review(subgraph)) {
    const Source& source = *entry->source;
    const bool is_asked = &source == asked;
    if (is_asked && results.value->element_bytes() >= source.pending->bytes()) continue;
    if (std::ranges::count(results.kept, &source, &std::shared_ptr<Source>::get) > 0) continue;
    const bool is_needed_later =
        source.handles > 0 || source.readers > entry->readers || is_read_later[source.index];
    if (const char* const reason = reason_to_keep(*entry, is_asked, is_needed_later)) {
      kept.push_back({entry->source->shared_from_this(), reason});
    } else if (is_needed_later) {
      for (const Operand& operand : source.pending->operands) {
        if (subgraph.contains(*operand.source)) is_read_later[operand.source->index] = true;
      }
    }
  }
  return kept;
}

void note_computed(Subgraph& subgraph) {
  for (const Subgraph::Entry& entry : subgraph.entries()) {
    Node& node = *entry.source->pending;
    // To read what only moves costs no more than to read it from memory would.
    const double share = node.cost() > 0 || entry.is_stored ? share_computed(entry) : 0;
    node.times_computed += std::min(
        share + static_cast<double>(tuning().overhead) / static_cast<double>(node.size), 1.0);
  }
}

}  // namespace plica::schedule
