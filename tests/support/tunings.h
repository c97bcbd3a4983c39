#pragma once

#include "backend/cpu/tuning.h"

namespace plica::testing {

// Changes the CPU's tuning while it lives.
class ScopedTuning {
 public:
  // Tiles, threads and streaming stores all come into play within a few kilobytes.
  static cpu::Tuning miniature();
  // The usual one, except that even the smallest copy is planned.
  static cpu::Tuning always_planned();

  explicit ScopedTuning(const cpu::Tuning& tuning) { cpu::set_tuning(tuning); }
  ScopedTuning(const ScopedTuning&) = delete;
  ScopedTuning& operator=(const ScopedTuning&) = delete;
  ~ScopedTuning() { cpu::set_tuning(saved_); }

 private:
  cpu::Tuning saved_ = cpu::tuning();
};

}  // namespace plica::testing
