// Files that go only forwards.
#pragma once

#include <plica/detail/files.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace plica::io {

using detail::descriptor_named, detail::kStandardStream;

// While it waits for the other end, it calls `waiting` now and then, which may throw.
class Pipe {
 public:
  Pipe(std::shared_ptr<const File> file, std::function<void()> waiting)
      : file_(std::move(file)), waiting_(std::move(waiting)) {}

  // Fewer bytes only at the end. It takes no more than it gives.
  std::string read(Index count) const;
  void write(const void* bytes, Index count) const;

 private:
  void wait_until(short ready) const;

  std::shared_ptr<const File> file_;
  std::function<void()> waiting_;
};

// The next `count` bytes, or all that are left, as a temporary file. `source` gives fewer than it
// is asked for only at its end.
std::shared_ptr<File> spool(const std::function<std::string(Index)>& source,
                            std::optional<Index> count, const Progress& progress);

}  // namespace plica::io
