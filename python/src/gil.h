// Letting other Python threads run.
#pragma once

#include <nanobind/nanobind.h>
#include <plica/tensor.h>
#include <unistd.h>

#include "schedule/readers.h"

namespace plica::python {

class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // At exit, Python before 3.14 ends a daemon thread here by unwinding, which would abort the
      // process at a destructor. Later versions park the thread, and so does this.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_;
};

template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

// Work on fewer elements keeps the GIL, because getting it back can take 5 ms.
inline constexpr Index kShortWork = 16384;

// Another device may have to compile, or to finish its queue.
inline bool is_short(const Tensor& tensor) {
  return tensor.size() < kShortWork && !tensor.is_pending() && tensor.device() == Device();
}

// Runs work that reads `tensor`.
template <class Work>
auto work_on(const Tensor& tensor, const Work& work) {
  return is_short(tensor) ? work() : without_gil(work);
}

inline Tensor moved_to(Device device, const Tensor& tensor) {
  return tensor.device() == device ? tensor : without_gil([&] { return tensor.to(device); });
}

// Runs work that writes `tensor`, or hands it out for writing.
template <class Work>
auto write_to(const Tensor& tensor, const Work& work) {
  return is_short(tensor) && !has_pending_readers(tensor) ? work() : without_gil(work);
}

}  // namespace plica::python
