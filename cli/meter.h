// The progress bar, and Ctrl-C.
#pragma once

#include <plica/files.h>

#include <chrono>
#include <string>

namespace plica::cli {

// Thrown in place of a signal's ending the process, so that files are cleaned up first.
struct Interrupted {
  int signal;
};

// Draws on standard error, if that is a terminal and the work lasts.
class Meter {
 public:
  Meter();
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() { clear(); }

  // Work of one kind, which the meter must outlive. Only the latest task is drawn.
  Progress task(const char* label);
  void clear();

  // From now on, the first Ctrl-C, hang-up or termination makes a task throw `Interrupted`.
  static void defer_signals();

 private:
  using Clock = std::chrono::steady_clock;

  void draw(const char* label, Index done, Index total, double seconds);

  bool is_terminal_;
  int tasks_ = 0;
  bool is_drawn_ = false;
  Clock::time_point next_;
};

}  // namespace plica::cli
