#pragma once

#include <plica/shape.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace plica {

// What all names of one file have in common.
struct FileIdentity {
  std::uint64_t device;
  std::uint64_t inode;

  auto operator<=>(const FileIdentity&) const = default;
};

// Of the file that the path leads to, if any.
std::optional<FileIdentity> identity_of(const std::filesystem::path& path);

// An open file, which it closes. Errors say what went wrong, and the caller says where.
class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  // Sharing it allocates, so a descriptor gets its owner first:
  // `make_shared<File>(File(::open(...)))`.
  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), label_(std::move(other.label_)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(label_, other.label_);
    return *this;
  }
  virtual ~File();

  // An empty file without a name. An empty `folder` stands for `TMPDIR`, or else /var/tmp, which
  // unlike /tmp is seldom memory.
  static std::shared_ptr<File> temporary(const std::filesystem::path& folder);

  int descriptor() const { return descriptor_; }
  Index size() const;
  FileIdentity identity() const;

  // Up to `count` bytes from `offset`: fewer if the file ends.
  std::string read_some(Index offset, Index count) const;
  virtual Index read_up_to(Index offset, Index count, void* into) const;
  void read(Index offset, Index count, void* into) const;
  // Throws if what was read cannot be trusted, because another program has changed the file.
  virtual void check_unchanged() const {}
  void write(Index offset, Index count, const void* from) const;
  // Makes it at least `bytes` long, and throws now if the disk lacks the room.
  void reserve(Index bytes) const;
  // Returns once all that was written is on the disk.
  void flush() const;

  // Hints that the bytes will be read soon, or will not change again and can go to the disk.
  void will_read(Range bytes) const;
  void start_flushing(Range bytes) const;

 private:
  [[noreturn]] void fail_writing(int code, std::string_view reason = {}) const;

  int descriptor_;
  std::string label_;  // For the errors of a temporary file, which the caller cannot name.
};

}  // namespace plica
