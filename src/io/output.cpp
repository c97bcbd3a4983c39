#include "io/output.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/os_error.h"
#include "io/value_stream.h"

namespace plica::io {
namespace {

namespace fs = std::filesystem;

// A descriptor is written on from where it stands, even if a file is behind it.
bool is_pipe(const std::string& path) {
  std::error_code ignored;
  return descriptor_named(path, STDOUT_FILENO) || fs::is_other(path, ignored);
}

// Opening a named pipe fails for as long as nobody reads it.
std::shared_ptr<File> open_pipe(const std::string& path, Workspace& workspace) {
  const std::optional<int> given = descriptor_named(path, STDOUT_FILENO);
  while (true) {
    auto file = std::make_shared<File>(
        File(given ? fcntl(*given, F_DUPFD_CLOEXEC, 0)
                   : ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK)));
    if (file->descriptor() >= 0) return file;
    const int error = errno;
    if (std::error_code ignored; error != ENXIO || !fs::is_fifo(path, ignored))
      fail_os("cannot write it", error);
    workspace.advance(0);
    usleep(10000);
  }
}

}  // namespace

fs::path scratch_folder_for(const std::string& path) {
  return is_pipe(path) ? fs::path() : folder_of(follow_links(path));
}

Output::Output(const std::string& path, Workspace& workspace) : workspace_(workspace) {
  if (is_pipe(path)) {
    pipe_.emplace(open_pipe(path, workspace), [&workspace] { workspace.advance(0); });
  } else {
    file_.emplace(path);
  }
}

void Output::reserve(Index bytes) const {
  if (file_) file_->file().reserve(bytes);
}

void Output::write(std::string_view bytes) {
  if (pipe_) pipe_->write(bytes.data(), std::ssize(bytes));
  if (file_) file_->file().write(written_, std::ssize(bytes), bytes.data());
  written_ += std::ssize(bytes);
}

void Output::write(const Tensor& values) {
  ValueStream stream(values, workspace_, {nullptr, written_, nullptr, file()});
  for (auto bytes = stream.next(); pipe_ && !bytes.empty(); bytes = stream.next()) {
    pipe_->write(bytes.data(), std::ssize(bytes));
  }
  written_ += values.size() * itemsize(values.dtype());
}

void Output::flush() {
  workspace_.finish_writing();
  workspace_.finish_flushing();
  if (file_) file_->flush();
  workspace_.advance(0);
}

void Output::commit() {
  if (file_) file_->commit();
}

}  // namespace plica::io
