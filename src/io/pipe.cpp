#include "io/pipe.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "base/os_error.h"

namespace plica::io {
namespace {

constexpr int kPatienceMilliseconds = 100;
constexpr Index kSpooledPiece = Index{1} << 20;

}  // namespace

void Pipe::wait_until(short ready) const {
  for (pollfd watched{file_->descriptor(), ready, 0};
       poll(&watched, 1, kPatienceMilliseconds) <= 0;) {
    waiting_();
  }
}

std::string Pipe::read(Index count) const {
  std::string bytes(count, '\0');
  Index done = 0;
  while (done < count) {
    wait_until(POLLIN);
    const ssize_t got = ::read(file_->descriptor(), bytes.data() + done, count - done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR && errno != EAGAIN) fail_os("cannot read it");
    done += std::max<ssize_t>(got, 0);
  }
  bytes.resize(done);
  return bytes;
}

void Pipe::write(const void* bytes, Index count) const {
  for (Index done = 0; done < count;) {
    wait_until(POLLOUT);
    const ssize_t put =
        ::write(file_->descriptor(), static_cast<const char*>(bytes) + done, count - done);
    if (put < 0 && errno != EINTR && errno != EAGAIN) fail_os("cannot write it");
    done += std::max<ssize_t>(put, 0);
  }
}

std::shared_ptr<File> spool(const std::function<std::string(Index)>& source,
                            std::optional<Index> count, const Progress& progress) {
  std::shared_ptr<File> file = File::temporary({});
  const Index most = count.value_or(std::numeric_limits<Index>::max());
  for (Index done = 0; done < most;) {
    const std::string piece = source(std::min(kSpooledPiece, most - done));
    if (piece.empty()) break;
    file->write(done, std::ssize(piece), piece.data());
    done += std::ssize(piece);
    if (progress) progress(done, count.value_or(done));
  }
  return file;
}

}  // namespace plica::io

std::optional<int> plica::detail::descriptor_named(std::string_view path, int standard) {
  if (path == kStandardStream) return standard;
  if (path == "/dev/stdin") return STDIN_FILENO;
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  const std::string_view folder = path.substr(0, path.rfind('/') + 1);
  if (folder != "/dev/fd/" && folder != "/proc/self/fd/") return std::nullopt;
  int number = 0;
  const auto [end, error] = std::from_chars(path.begin() + folder.size(), path.end(), number);
  return error == std::errc() && end == path.end() ? std::optional(number) : std::nullopt;
}
