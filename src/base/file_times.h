// The times with which the system stamps files.
#pragma once

#include <plica/shape.h>

#include <chrono>
#include <ctime>
#include <thread>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#define CLOCK_REALTIME_COARSE CLOCK_REALTIME
#endif

namespace plica {

inline std::chrono::nanoseconds time_of(const timespec& time) {
  // Any file may claim a time that 64 bits of nanoseconds cannot hold.
  return std::chrono::seconds(time.tv_sec % (Index{1} << 33)) +
         std::chrono::nanoseconds(time.tv_nsec);
}

// Returns once any change to a file gets a later stamp. A time far ahead comes from another
// machine's clock, and is not waited for.
inline void wait_for_stamps_after(std::chrono::nanoseconds time) {
  using namespace std::chrono_literals;
  while (true) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (time_of(now) > time || time - time_of(now) > 1s) return;
    std::this_thread::sleep_for(500us);
  }
}

}  // namespace plica
