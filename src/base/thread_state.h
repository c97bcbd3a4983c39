#pragma once

#include <pthread.h>

namespace plica {

// The calling thread's own `State`. Unlike a `thread_local` object it can still be used while the
// thread or the process ends, so that tensors can outlive main.
template <class State>
class ThreadState {
 public:
  static State& get() { return current != nullptr ? *current : create(); }
  // Null if the thread has none yet, or none any more.
  static State* find() { return current; }

 private:
  static State& create() {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      pthread_key_create(&made, [](void* state) {
        current = nullptr;
        delete static_cast<State*>(state);
      });
      return made;
    }();
    current = new State();
    pthread_setspecific(key, current);
    return *current;
  }

  static inline thread_local State* current = nullptr;
};

}  // namespace plica
