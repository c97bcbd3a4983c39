#pragma once

#include <pthread.h>

namespace plica {

// The process's one `State`, which has a `mutex`. It is never destroyed, so that tensors can
// outlive main. A fork happens with the mutex held, so the child gets it consistent, and the child
// then calls `forget_other_threads()` if there is one. No thread may hold two of these mutexes.
template <class State>
class ProcessState {
 public:
  static State& get() {
    static State* const state = create();
    static_cast<void>(kCreatedAtLoad);
    return *state;
  }

 private:
  static State* create() {
    pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                   [] {
                     if constexpr (requires { get().forget_other_threads(); }) {
                       get().forget_other_threads();
                     }
                     get().mutex.unlock();
                   });
    return new State();
  }

  // A fork in the middle of another thread's first call would leave the child waiting for it.
  static inline const State* const kCreatedAtLoad = &get();
};

}  // namespace plica
