#pragma once

#include "backend/cpu/tuning.h"
#include "backend/gpu/tuning.h"
#include "schedule/tuning.h"
#include "support/chains.h"

namespace plica::testing {

// Changes a tuning while it lives.
template <class Tuning, const Tuning& (*kGet)(), void (*kSet)(const Tuning&)>
class TuningScope {
 public:
  explicit TuningScope(const Tuning& tuning) { kSet(tuning); }
  TuningScope(const TuningScope&) = delete;
  TuningScope& operator=(const TuningScope&) = delete;
  ~TuningScope() { kSet(saved_); }

 private:
  Tuning saved_ = kGet();
};

struct ScopedTuning : TuningScope<cpu::Tuning, cpu::tuning, cpu::set_tuning> {
  using TuningScope::TuningScope;

  // Tiles, threads and streaming stores all come into play within a few kilobytes.
  static cpu::Tuning miniature();
  // The usual one, except that even the smallest copy is planned.
  static cpu::Tuning always_planned();
};

struct ScopedGpuTuning : TuningScope<gpu::Tuning, gpu::tuning, gpu::set_tuning> {
  using TuningScope::TuningScope;

  // Small tensors get tiles and wide words, and 64-bit indices if `wide` is set.
  static gpu::Tuning miniature(bool wide = false);
};

struct ScopedScheduling : TuningScope<schedule::Tuning, schedule::tuning, schedule::set_tuning> {
  using TuningScope::TuningScope;

  // Sometimes the usual one. Else a few nodes or bytes are enough for each kind of cut.
  static schedule::Tuning any(Random& random);
};

}  // namespace plica::testing
