// How an interpreter that runs plica takes part in its work.
#pragma once

#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace plica::detail {

// Long work on the CPU calls `check` now and then, on the thread that asked for it. If that throws,
// the work stops and no tensor has changed.
void set_interrupt_check(void (*check)());

// A thread calls `notice` before it plans, runs a large pass or one on another device, reads an
// opened file, or waits for another thread's evaluation. It may hold plica's locks, so `notice`
// must not call plica. Transfers and builders give no notice.
void set_long_work_notice(void (*notice)() noexcept);

// Names the folders that Python imports from, where NVIDIA's packages may lie. The one that holds
// plica's own package is searched in any case. Call it before the first use of a device.
void set_package_folders(std::vector<std::string> folders);

}  // namespace plica::detail
#pragma GCC visibility pop
