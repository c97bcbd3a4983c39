#include "schedule/recent.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/checked.h"
#include "base/file.h"
#include "base/thread_state.h"
#include "layout/reach.h"
#include "schedule/cuts.h"
#include "schedule/deep_views.h"
#include "schedule/evaluate.h"
#include "schedule/evaluation.h"
#include "schedule/fuse.h"
#include "schedule/tuning.h"

namespace plica::schedule {
namespace {

struct Recent {
  std::vector<std::weak_ptr<Source>> sources;
  bool is_in_loop = false;    // Whether these follow a cut.
  bool is_reviewing = false;  // A signal handler may make nodes meanwhile.
};

class Review {
 public:
  explicit Review(Recent& recent) : recent_(recent) {
    sources.reserve(recent.sources.size());
    for (const std::weak_ptr<Source>& each : recent.sources) {
      if (std::shared_ptr<Source> source = each.lock()) sources.push_back(std::move(source));
    }
    recent.is_reviewing = true;
  }
  Review(const Review&) = delete;
  Review& operator=(const Review&) = delete;
  ~Review() { recent_.is_reviewing = false; }

  Sources sources;

 private:
  Recent& recent_;
};

// What fails here fails again for whoever asks for it, and then with cause.
void keep(Sources sources) {
  try {
    evaluate_together(std::move(sources), Evaluation::Purpose::kCut);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

void cut(Recent& recent, bool is_last) {
  Cuts cuts;
  {
    Review review(recent);
    cuts = choose_cuts(review.sources, is_last);
    recent.sources.assign(review.sources.end() - cuts.left, review.sources.end());
  }
  if (!cuts.segments.empty()) recent.is_in_loop = true;
  const Review busy(recent);
  for (Sources& crossing : cuts.segments) keep(std::exchange(crossing, {}));
  // What is left now lies on memory, and is no longer deep.
  const GraphLock lock;
  for (const std::shared_ptr<Source>& source : busy.sources) {
    if (source->pending) source->pending->look_below();
  }
}

void free_memory(Recent& recent) {
  Review review(recent);
  Sources holders = holders_of_dead_memory(review.sources);
  std::erase_if(review.sources, [](const auto& source) { return source->is_memory.load(); });
  recent.sources.assign(review.sources.begin(), review.sources.end());
  review.sources.clear();
  keep(std::move(holders));
}

// The values in a temporary file, since those of a file may not fit memory.
Operand spilled(const Operand& operand) {
  const Layout layout(operand.layout.shape());
  const std::shared_ptr<File> file = File::temporary({});
  file->reserve(checked_mul("copy", layout.numel(), itemsize(operand.dtype)));
  Operand copy{
      std::make_shared<Source>(operand.source->backend, Buffer{nullptr, 0, file, file.get()}),
      layout, operand.dtype};
  write_unshared(copy, operand);
  return copy;
}

// Nothing else bounds the depth of work that cuts leave pending.
void flatten(Node& node) {
  for (Operand& operand : node.operands) {
    bool spills = false;
    {
      const GraphLock lock;
      Node* const below = operand.source->pending.get();
      if (below != nullptr) below->look_below();
      if (below == nullptr || below->below.depth < tuning().deepest) continue;
      spills = below->below.has_file && without_broadcast(operand.layout) == operand.layout &&
               operand.element_bytes() >= static_cast<double>(tuning().large_bytes);
    }
    if (spills) {
      operand = spilled(operand);
    } else if (is_part_of_huge(operand)) {
      operand = snapshot(operand);
    } else {
      materialize(*operand.source);
    }
  }
}

}  // namespace

Tensor defer(std::unique_ptr<Node> node, Layout layout) {
  const Fuse scope;
  for (Operand& operand : node->operands) {
    if (std::optional<Operand> same = through_table(operand)) operand = std::move(*same);
  }
  Recent& recent = ThreadState<Recent>::get();
  const DType dtype = node->dtype;
  auto source = std::make_shared<Source>(node->operands[0].source->backend, Buffer());
  bool reads_new_memory = false;
  bool is_exposed = false;
  {
    GraphLock lock;
    const auto is_too_deep = [](const Operand& operand) {
      return operand.source->pending && operand.source->pending->below.depth >= tuning().deepest;
    };
    if (std::ranges::any_of(node->operands, is_too_deep)) {
      lock.unlock();
      flatten(*node);
      lock.lock();
    }
    lock->link(*source, std::move(node));
    const Node& linked = *source->pending;
    is_exposed = linked.below.has_exposed;
    const Source& first = *linked.operands[0].source;
    reads_new_memory = !first.pending && !first.is_state && first.readers == 1 &&
                       linked.below.largest_read >= static_cast<double>(tuning().large_bytes);
  }
  if (is_exposed) settle_later(source);
  recent.sources.push_back(source);
  Tensor tensor = Internals::tensor({std::move(source), std::move(layout), dtype});
  if (recent.is_reviewing) return tensor;
  if (reads_new_memory && recent.sources.size() > 1) free_memory(recent);
  if (std::ssize(recent.sources) >= tuning().most_recent) cut(recent, false);
  return tensor;
}

void finish_loop(std::span<const std::shared_ptr<Source>> sources) {
  Recent& recent = ThreadState<Recent>::get();
  if (!recent.is_in_loop || recent.is_reviewing) return;
  {
    const GraphLock lock;
    if (std::ranges::none_of(sources, [](const auto& each) { return each->pending != nullptr; }))
      return;
  }
  cut(recent, true);
  recent.is_in_loop = false;
}

void forget_recent() { ThreadState<Recent>::get() = {}; }

}  // namespace plica::schedule
