#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/process_state.h"

namespace plica {

// The process's cache of `Value`s. When their weights add up to more than `kCapacity`, it forgets
// those used least recently. Values are destroyed outside its lock.
template <class Value, std::size_t kCapacity>
class Cache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  static Pointer find(std::string_view key) {
    State& state = ProcessState<State>::get();
    const std::lock_guard lock(state.mutex);
    const auto found = state.by_key.find(key);
    if (found == state.by_key.end()) return nullptr;
    state.entries.splice(state.entries.begin(), state.entries, found->second);
    return found->second->value;
  }

  static void add(std::string key, Pointer value, std::size_t weight) {
    if (weight > kCapacity) return;
    std::list<Entry> outside;
    outside.push_back({std::move(key), std::move(value), weight});
    State& state = ProcessState<State>::get();
    const std::lock_guard lock(state.mutex);
    if (!state.by_key.try_emplace(outside.front().key, outside.begin()).second) return;
    state.weight += weight;
    state.entries.splice(state.entries.begin(), outside);
    while (state.weight > kCapacity) {
      state.weight -= state.entries.back().weight;
      state.by_key.erase(state.entries.back().key);
      outside.splice(outside.end(), state.entries, std::prev(state.entries.end()));
    }
  }

  static void clear() {
    std::list<Entry> outside;
    State& state = ProcessState<State>::get();
    const std::lock_guard lock(state.mutex);
    state.by_key.clear();
    outside.swap(state.entries);
    state.weight = 0;
  }

 private:
  struct Entry {
    std::string key;
    Pointer value;
    std::size_t weight;
  };

  struct State {
    std::mutex mutex;
    std::list<Entry> entries;  // The most recently used first.
    std::unordered_map<std::string_view, typename std::list<Entry>::iterator> by_key;
    std::size_t weight = 0;
  };
};

}  // namespace plica
