// What all the tensors of one `save` share.
#pragma once

#include <plica/files.h>

#include <cstddef>
#include <filesystem>
#include <memory>

namespace plica::io {

// Its memory is four equal rooms. Pages count as resident only once they are used, and unlike the
// pool's they all go back to the system.
class Workspace {
 public:
  Workspace(const SaveOptions& options, std::filesystem::path folder, Index total);

  Index room() const { return room_; }
  // One is computed while the other is written.
  std::byte* results(Index turn) const { return memory_.get() + turn % 2 * room_; }
  std::byte* sources() const { return memory_.get() + 2 * room_; }
  std::byte* scratch() const { return memory_.get() + 3 * room_; }
  // For scratch that does not fit; see `File::temporary`.
  const std::filesystem::path& folder() const { return folder_; }

  // That many more bytes of the total are done.
  void advance(Index bytes);

 private:
  Index room_;
  std::shared_ptr<std::byte> memory_;
  std::filesystem::path folder_;
  Progress progress_;
  Index done_ = 0;
  Index total_;
};

}  // namespace plica::io
