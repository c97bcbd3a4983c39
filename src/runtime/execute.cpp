#include "runtime/execute.h"

#include <list>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "runtime/process_state.h"

namespace plica {
namespace {

// An entry weighs one for each box and node, which take some hundreds of bytes each.
constexpr std::size_t kCacheWeight = 16384;

struct Entry {
  std::string key;
  std::shared_ptr<const Executable> executable;
  std::size_t weight;
};

struct Cache {
  std::mutex mutex;
  std::list<Entry> entries;  // The most recently used first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key;
  std::size_t weight = 0;
};

std::size_t count_boxes(const plan::Plan& plan) {
  std::size_t boxes = 0;
  for (const plan::Pass& pass : plan.passes) {
    for (const plan::Region& region : pass.regions) boxes += region.parts.size();
  }
  return boxes;
}

std::shared_ptr<const Executable> look_up(const std::string& key) {
  Cache& cache = ProcessState<Cache>::get();
  const std::lock_guard lock(cache.mutex);
  const auto found = cache.by_key.find(key);
  if (found == cache.by_key.end()) return nullptr;
  cache.entries.splice(cache.entries.begin(), cache.entries, found->second);
  return found->second->executable;
}

void remember(Entry entry) {
  if (entry.weight > kCacheWeight) return;
  std::list<Entry> outside;  // Destroyed after the lock is released.
  outside.push_back(std::move(entry));
  Cache& cache = ProcessState<Cache>::get();
  const std::lock_guard lock(cache.mutex);
  if (!cache.by_key.try_emplace(outside.front().key, outside.begin()).second) return;
  cache.weight += outside.front().weight;
  cache.entries.splice(cache.entries.begin(), outside);
  while (cache.weight > kCacheWeight) {
    cache.weight -= cache.entries.back().weight;
    cache.by_key.erase(cache.entries.back().key);
    outside.splice(outside.end(), cache.entries, std::prev(cache.entries.end()));
  }
}

}  // namespace

std::shared_ptr<const Executable> executable_for(Backend& backend, plan::Expression expression) {
  std::string key = expression.key().append(backend.name());
  if (auto executable = look_up(key)) return executable;
  const std::size_t nodes = expression.nodes.size();
  std::shared_ptr<const Executable> executable =
      backend.compile(plan::make_plan(std::move(expression)));
  remember({std::move(key), executable, nodes + count_boxes(executable->plan())});
  return executable;
}

void execute(Backend& backend, plan::Expression expression, std::vector<Buffer> slots) {
  const auto executable = executable_for(backend, std::move(expression));
  const std::vector<plan::Pass>& passes = executable->plan().passes;
  if (passes.size() == 1) return executable->run_pass(0, slots);

  slots.resize(slots.size() + passes.size() - 1);
  std::vector<std::size_t> last_use(slots.size(), 0);
  for (std::size_t p = 0; p < passes.size(); ++p) {
    for (const int input : passes[p].inputs) last_use[input] = p;
  }
  for (std::size_t p = 0; p < passes.size(); ++p) {
    if (p + 1 < passes.size()) slots[passes[p].output] = backend.allocate(passes[p].bytes());
    executable->run_pass(p, slots);
    for (const int input : passes[p].inputs) {
      if (last_use[input] == p) slots[input] = {};
    }
  }
}

void forget_executables() {
  std::list<Entry> outside;
  Cache& cache = ProcessState<Cache>::get();
  const std::lock_guard lock(cache.mutex);
  cache.by_key.clear();
  outside.swap(cache.entries);
  cache.weight = 0;
}

}  // namespace plica
