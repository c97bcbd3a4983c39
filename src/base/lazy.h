#pragma once

#include <atomic>
#include <memory>

namespace plica {

// A value that is computed when first asked for. Threads that race each compute it and one wins, so
// there is no lock that a fork could leave held.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class Compute>
  const T& get(const Compute& compute) const {
    const T* known = value_.load();
    if (known != nullptr) return *known;
    auto fresh = std::make_unique<const T>(compute());
    return value_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace plica
