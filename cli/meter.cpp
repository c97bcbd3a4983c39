#include "meter.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <utility>

#include "report.h"

namespace plica::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstDrawn = 400ms;
constexpr auto kRedrawn = 100ms;
constexpr Index kBarWidth = 20;

volatile std::sig_atomic_t received = 0;

}  // namespace

Meter::Meter() : is_terminal_(isatty(STDERR_FILENO) == 1), next_(Clock::now() + kFirstDrawn) {}

Progress Meter::task(const char* label) {
  return [this, label, number = ++tasks_, start = Clock::now(), before = Index{0}](
             Index done, Index total) mutable {
    if (received != 0) throw Interrupted{received};
    const Clock::time_point now = Clock::now();
    if (done < std::exchange(before, done)) start = now;  // It has begun on something else.
    if (number != tasks_ || !is_terminal_ || now < next_ || now == start) return;
    next_ = now + kRedrawn;
    draw(label, done, total, std::chrono::duration<double>(now - start).count());
  };
}

// A pipe's total is not known, and is given as what is done.
void Meter::draw(const char* label, Index done, Index total, double seconds) {
  const double rate = static_cast<double>(done) / seconds;
  std::string line = fmt::format("{}, {}/s", byte_count(done),
                                 byte_count(static_cast<Index>(std::min(rate, 1e18))));
  if (done > 0 && done < total) {
    const double share = static_cast<double>(done) / static_cast<double>(total);
    const auto left = static_cast<Index>(std::min(seconds / share - seconds + 1, 1e9));
    line = fmt::format("[{:<{}}] {:2}%  {}, {}:{:02} left",
                       std::string(static_cast<std::size_t>(share * kBarWidth), '#'), kBarWidth,
                       static_cast<int>(100 * share), line, left / 60, left % 60);
  }
  line = fmt::format("{} {}", label, line);
  if (winsize size{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    line = line.substr(0, size.ws_col - 1);
  std::cerr << '\r' + line + "\x1b[K";
  is_drawn_ = true;
}

void Meter::clear() {
  if (std::exchange(is_drawn_, false)) std::cerr << "\r\x1b[K";
}

void Meter::defer_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { received = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGHUP, SIGTERM}) {
    if (struct sigaction old{}; sigaction(signal, nullptr, &old) == 0 && old.sa_handler != SIG_IGN)
      sigaction(signal, &action, nullptr);
  }
}

}  // namespace plica::cli
