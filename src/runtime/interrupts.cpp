#include "runtime/interrupts.h"

#include <plica/detail/hooks.h>

#include <atomic>

namespace plica {
namespace {

// Less work than copying this many bytes is not worth Python's letting go of its lock, which can
// take 5 ms to get back.
constexpr double kLongWorkBytes = 1 << 18;

std::atomic<void (*)()> interrupt_check = nullptr;
std::atomic<void (*)() noexcept> long_work_notice = nullptr;
thread_local double bytes_since_pause = 0;
thread_local int uninterrupted = 0;

}  // namespace

void call_in_pauses(void (*check)()) { interrupt_check = check; }

void detail::set_long_work_notice(void (*notice)() noexcept) { long_work_notice = notice; }

void announce_long_work() noexcept {
  if (const auto notice = long_work_notice.load()) notice();
}

void pause_before(double bytes) {
  if (bytes >= kLongWorkBytes) announce_long_work();
  bytes_since_pause += bytes;
  if (bytes_since_pause < kBytesBetweenPauses || uninterrupted > 0) return;
  bytes_since_pause = 0;
  if (void (*const check)() = interrupt_check) check();
}

Uninterrupted::Uninterrupted() { ++uninterrupted; }
Uninterrupted::~Uninterrupted() { --uninterrupted; }

}  // namespace plica
