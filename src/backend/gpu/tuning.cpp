#include "backend/gpu/tuning.h"

#include "runtime/execute.h"

namespace plica::gpu {
namespace {

Tuning current;

}  // namespace

const Tuning& tuning() { return current; }

void set_tuning(const Tuning& tuning) {
  current = tuning;
  forget_executables();
}

}  // namespace plica::gpu
