#pragma once

#include <plica/files.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/output_file.h"
#include "io/pipe.h"
#include "runtime/blocks/workspace.h"

namespace plica::io {

// A path that is written from first to last: a file, whole or not at all, or else a pipe.
class Output {
 public:
  Output(const std::string& path, Workspace& workspace);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() { workspace_.abandon(); }

  // Null for a pipe.
  const File* file() const { return file_ ? &file_->file() : nullptr; }
  OutputFile* replacement() { return file_ ? &*file_ : nullptr; }
  Workspace& workspace() const { return workspace_; }

  // Throws now if the disk lacks room for a file of that size.
  void reserve(Index bytes) const;
  void write(std::string_view bytes);
  void write(const Tensor& values);

  // Between the two, nothing is left that takes long or is likely to fail.
  void flush();
  void commit();

 private:
  Workspace& workspace_;
  std::optional<OutputFile> file_;
  std::optional<Pipe> pipe_;
  Index written_ = 0;
};

// Where temporary files for that path belong; see `File::temporary`.
std::filesystem::path scratch_folder_for(const std::string& path);

}  // namespace plica::io
