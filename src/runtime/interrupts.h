// Long work on the CPU pauses now and then, so that the program can stop it.
#pragma once

namespace plica {

// Work that takes about as long as copying this many bytes lies between two pauses.
inline constexpr double kBytesBetweenPauses = 1 << 29;

// Sets the check that each pause calls, or none.
void call_in_pauses(void (*check)());

// Tells the program that this thread is about to be busy, or to wait. A wait without it could last
// for ever, because the other thread may need Python's lock.
void announce_long_work() noexcept;

// Announces work of that size. If a pause is due, it first calls the program's check, which may
// throw. No kernel may be running for this thread, and the slots may have moved afterwards.
void pause_before(double bytes);

// While one lives, its thread does not pause.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

}  // namespace plica
