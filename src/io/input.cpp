#include "io/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/fail.h"
#include "base/os_error.h"

namespace plica::io {
namespace {

constexpr Index kSniffedBytes = 256;
// No npy file is shorter, so what follows one in a pipe is left there.
constexpr Index kSniffedOfPipe = 16;
constexpr Index kLargestInMemory = Index{8} << 20;

class PipeInput final : public Input {
 public:
  PipeInput(std::shared_ptr<const File> file, const Progress& progress)
      : pipe_(std::move(file), [this, progress] {
          if (progress) progress(done_, done_);
        }) {}

  const std::string& peek(Index count) { return ahead_ = read(count); }

  std::string read(Index count) override {
    std::string bytes = ahead_.substr(0, count);
    ahead_.erase(0, count);
    done_ += count;
    return bytes + pipe_.read(count - std::ssize(bytes));
  }

  Tensor take(std::optional<Index> count, const Request& request) override {
    return take_by_reading(*this, count, request);
  }

 private:
  Pipe pipe_;
  std::string ahead_;
  Index done_ = 0;
};

// A descriptor is shared, as a socket cannot be opened again. But the path of a regular file means
// all of it, wherever a descriptor stands.
File open_for_reading(const std::string& path) {
  std::error_code ignored;
  const std::optional<int> given = descriptor_named(path, STDIN_FILENO);
  if (given && (path == kStandardStream || std::filesystem::is_other(path, ignored)))
    return File(fcntl(*given, F_DUPFD_CLOEXEC, 0));
  // Without O_NONBLOCK, nothing could interrupt the wait for a pipe's writer.
  return File(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace

void check_length(const char* part, Index needed, Index present) {
  if (present >= needed) return;
  fail("the file is truncated: its {} needs {} bytes, but {} are there; download or write it again",
       part, needed, present);
}

std::string FileInput::read(Index count) {
  std::string bytes = file_->read_some(left_.begin, std::min(count, left_.size()));
  left_.begin += std::ssize(bytes);
  return bytes;
}

void FileInput::expect(Index count) const { check_length("data", count, left_.size()); }

Tensor FileInput::take(std::optional<Index> count, const Request& request) {
  expect(count.value_or(0));
  const Index begin = left_.begin;
  left_.begin += count.value_or(left_.size());
  return bytes_of(file_, {begin, left_.begin}, request);
}

Tensor take_by_reading(Input& input, std::optional<Index> count, const Request& request) {
  if (count && (request.access == Access::kRead || *count <= kLargestInMemory)) {
    return filled_bytes(*count, [&](std::byte* memory) {
      for (Index done = 0; done < *count;) {
        const std::string piece = input.read(std::min(kPieceBytes, *count - done));
        if (piece.empty()) check_length("data", *count, done);
        std::memcpy(memory + done, piece.data(), piece.size());
        done += std::ssize(piece);
        if (request.progress && *count > kPieceBytes) request.progress(done, *count);
      }
    });
  }
  const auto file = std::make_shared<OpenedFile>(
      std::move(*spool([&](Index most) { return input.read(most); }, count, request.progress)), "");
  return FileInput(file, {0, file->opened_size()}).take(count, request);
}

Opened open_input(const std::string& path, const Progress& progress) {
  const auto file = std::make_shared<File>(open_for_reading(path));
  if (file->descriptor() < 0) fail_os("cannot open it");
  struct stat status{};
  if (fstat(file->descriptor(), &status) != 0) fail_os("cannot examine it");
  if (S_ISDIR(status.st_mode)) fail_os("cannot read it", EISDIR);
  if (!S_ISREG(status.st_mode) || lseek(file->descriptor(), 0, SEEK_CUR) > 0) {
    const auto pipe = std::make_shared<PipeInput>(file, progress);
    return {nullptr, pipe, pipe->peek(kSniffedOfPipe)};
  }
  const auto opened = std::make_shared<OpenedFile>(std::move(*file), path);
  return {opened, std::make_shared<FileInput>(opened, Range{0, opened->opened_size()}),
          opened->read_some(0, kSniffedBytes)};
}

}  // namespace plica::io
