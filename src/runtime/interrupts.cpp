#include "runtime/interrupts.h"

#include <atomic>

namespace plica {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;
thread_local double bytes_since_pause = 0;
thread_local int uninterrupted = 0;

}  // namespace

void call_in_pauses(void (*check)()) { interrupt_check = check; }

void pause_before(double bytes) {
  bytes_since_pause += bytes;
  if (bytes_since_pause < kBytesBetweenPauses || uninterrupted > 0) return;
  bytes_since_pause = 0;
  if (void (*const check)() = interrupt_check) check();
}

Uninterrupted::Uninterrupted() { ++uninterrupted; }
Uninterrupted::~Uninterrupted() { --uninterrupted; }

}  // namespace plica
