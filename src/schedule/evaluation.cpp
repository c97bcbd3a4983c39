#include "schedule/evaluation.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/thread_state.h"
#include "graph/lowering.h"
#include "runtime/host_memory.h"
#include "runtime/interrupts.h"

namespace plica {
namespace {

// Its memory is used again from one evaluation to the next.
plan::Key& current_key() { return ThreadState<plan::Key>::get(); }

}  // namespace

Evaluation::Evaluation(Results results, Purpose purpose)
    : results_(std::move(results)), purpose_(purpose) {
  settle_kept();
  if (results_.count() == 0) {
    lock_.unlock();
    return;
  }
  backend_ =
      &(results_.value != nullptr ? results_.destination->source : results_.kept[0])->backend;
  Subgraph subgraph(*lock_, results_, current_key());
  if (purpose != Purpose::kStream) added_ = schedule::worth_keeping(subgraph, results_);
  if (added_.empty()) {
    prepare(subgraph);
  } else {
    for (const schedule::Kept& each : added_) results_.kept.push_back(each.source);
    Subgraph wider(*lock_, results_, current_key());
    prepare(wider);
  }
  listed_.emplace(lock_, static_cast<Activity&>(*this));
  lock_.unlock();
}

// No source is computed by two threads at once.
void Evaluation::settle_kept() {
  std::vector<std::shared_ptr<Source>>& kept = results_.kept;
  const auto is_busy = [&](const auto& source) { return lock_->is_changed_elsewhere(*source); };
  if (purpose_ == Purpose::kRun) lock_.wait([&] { return std::ranges::none_of(kept, is_busy); });
  const Index walk = lock_->begin_walk();
  std::erase_if(kept, [&](const std::shared_ptr<Source>& source) {
    const bool drops = !source->pending || std::exchange(source->walk, walk) == walk ||
                       (purpose_ == Purpose::kCut && is_busy(source));
    if (drops) held_.push_back(source);
    return drops;
  });
}

void Evaluation::prepare(Subgraph& subgraph) {
  if (purpose_ != Purpose::kExplain) schedule::note_computed(subgraph);
  reads_files_ = std::ranges::any_of(subgraph.slots, &Buffer::file);
  current_key().add(reinterpret_cast<std::intptr_t>(backend_));
  if (!reads_files_ && purpose_ != Purpose::kStream) executable_ = recent_executable(current_key());
  if (!executable_) {
    key_ = current_key();
    expression_ = lower(subgraph, results_);
  }
  slots_ = std::move(subgraph.slots);
  read_ = std::move(subgraph.read);
  held_.insert(held_.end(), std::make_move_iterator(subgraph.constants.begin()),
               std::make_move_iterator(subgraph.constants.end()));
}

std::shared_ptr<const Executable> Evaluation::executable() {
  if (!executable_ && backend_ != nullptr)
    executable_ = executable_for(*backend_, key_, std::move(expression_));
  return executable_;
}

void Evaluation::run(Destination state) {
  if (backend_ == nullptr) return;
  if (!executable_ || backend_->device() != Device()) announce_long_work();
  if (reads_files_) {
    execute_in_blocks(*backend_, std::move(expression_), slots_, state);
  } else {
    execute(*backend_, *executable(), slots_, state);
  }
  if (!results_.kept.empty()) hand_over();
}

// A signal handler may have computed some of them meanwhile.
void Evaluation::hand_over() {
  std::vector<std::unique_ptr<Node>> finished;
  finished.reserve(results_.kept.size());
  const std::size_t first = results_.value != nullptr ? 1 : 0;
  const std::lock_guard held(lock_);
  for (std::size_t i = 0; i < results_.kept.size(); ++i) {
    Source& source = *results_.kept[i];
    if (!source.pending) continue;
    source.is_state = purpose_ == Purpose::kCut || source.pending->below.has_state ||
                      (source.pending->times_computed > 1 && !schedule::shrinks(*source.pending));
    finished.push_back(lock_->replace_node(source, slots_[first + i]));
  }
}

bool Evaluation::reads(const Footprint& bytes) const {
  return std::ranges::any_of(read_, [&](const Footprint& each) { return each.overlaps(bytes); });
}

bool Evaluation::changes(const Source& source) const {
  return std::ranges::count(results_.kept, &source, &std::shared_ptr<Source>::get) > 0;
}

// Only work on the CPU pauses.
void Evaluation::move_away_from(const Footprint& bytes) {
  if (before_moving) before_moving();
  for (std::size_t i = 0; i < read_.size(); ++i) {
    if (!read_[i].overlaps(bytes)) continue;
    const Range range = read_[i].bytes;
    const Index lead = reinterpret_cast<std::intptr_t>(slots_[i].host()) - range.begin;
    const Buffer copy = allocate_host(range.size());
    std::memcpy(copy.host(), slots_[i].host() - lead, range.size());
    slots_[i] = copy.shifted(lead);
    const GraphLock lock;
    read_[i] = {};
    lock->activity_ended.notify_all();
  }
}

void Evaluation::make_way_for(const Footprint& written) {
  GraphLock lock;
  while (true) {
    const auto found = std::ranges::find_if(
        lock->activities, [&](const Activity* each) { return each->reads(written); });
    if (found == lock->activities.end()) return;
    Activity& reading = **found;
    if (reading.thread != std::this_thread::get_id()) {
      lock.wait();
      continue;
    }
    lock.unlock();
    reading.move_away_from(written);
    lock.lock();
  }
}

void evaluate_together(std::vector<std::shared_ptr<Source>> sources, Evaluation::Purpose purpose) {
  while (!sources.empty()) {
    const Backend* const backend = &sources[0]->backend;
    const auto is_elsewhere = [&](const auto& source) { return &source->backend != backend; };
    std::vector<std::shared_ptr<Source>> others;
    std::ranges::copy_if(sources, std::back_inserter(others), is_elsewhere);
    std::erase_if(sources, is_elsewhere);
    Evaluation({.kept = std::exchange(sources, std::move(others))}, purpose)
        .run(Destination::kFresh);
  }
}

}  // namespace plica
