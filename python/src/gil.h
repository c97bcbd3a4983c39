// Letting other Python threads run.
#pragma once

#include <nanobind/nanobind.h>
#include <plica/tensor.h>
#include <unistd.h>

#include <utility>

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
auto without_gil(Work work) {
  const ReleasedGil released;
  return work();
}

// Work on fewer elements keeps the GIL, because getting it back can take 5 ms.
inline constexpr Index kShortWork = 16384;

// Runs work on the elements of `tensor`.
template <class Work>
auto work_on(const Tensor& tensor, Work work) {
  if (tensor.size() < kShortWork && !tensor.is_pending()) return work();
  return without_gil(std::move(work));
}

}  // namespace plica::python
