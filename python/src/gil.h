// Letting other Python threads run.
#pragma once

#include <nanobind/nanobind.h>
#include <plica/tensor.h>
#include <unistd.h>

#include <utility>

namespace plica::python {

// A call into the library, which touches no Python object. It keeps the GIL until the library gives
// notice of long work, because getting it back can take 5 ms.
class LibraryCall {
 public:
  explicit LibraryCall(bool is_long) : outer_(std::exchange(current_, this)) {
    if (is_long) release_gil();
  }
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall() {
    current_ = outer_;
    if (state_ == nullptr) return;
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // At exit, Python before 3.14 ends a daemon thread here by unwinding, which would abort the
      // process at a destructor. Later versions park the thread, and so does this.
      while (true) pause();
    }
  }

  // For the call that this thread is in, if any.
  static void release_gil() noexcept {
    if (current_ != nullptr && current_->state_ == nullptr) current_->state_ = PyEval_SaveThread();
  }

 private:
  friend class HeldGil;
  static inline thread_local LibraryCall* current_ = nullptr;

  LibraryCall* outer_;
  PyThreadState* state_ = nullptr;
};

// For Python code that the library calls back, on any thread. What that code asks of the library
// is no part of the call under way.
class HeldGil {
 public:
  HeldGil() = default;
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() { LibraryCall::current_ = suspended_; }

 private:
  nanobind::gil_scoped_acquire held_;
  LibraryCall* suspended_ = std::exchange(LibraryCall::current_, nullptr);
};

template <class Work>
auto without_gil(const Work& work) {
  const LibraryCall call(true);
  return work();
}

// For work that adds nodes to the graph, which now and then evaluates some.
template <class Work>
auto make_pending(const Work& work) {
  const LibraryCall call(false);
  return work();
}

// For work that reads or writes `tensor`. Another device may have to finish its queue first.
template <class Work>
auto work_on(const Tensor& tensor, const Work& work) {
  const LibraryCall call(tensor.device() != Device());
  return work();
}

inline Tensor moved_to(Device device, const Tensor& tensor) {
  return tensor.device() == device ? tensor : without_gil([&] { return tensor.to(device); });
}

}  // namespace plica::python
