#pragma once

#include <plica/files.h>

#include <memory>

#include "base/opened_file.h"

namespace plica::io {

// A file whose parts become tensors.
class MappedFile {
 public:
  MappedFile(File file, std::string path)
      : file_(std::make_shared<OpenedFile>(std::move(file), std::move(path))) {}

  const File& file() const { return *file_; }
  Index size() const { return file_->opened_size(); }

  // As uint8: opened and read-only, or else a writable copy.
  Tensor bytes(Range range, bool mapped) const;

 private:
  std::shared_ptr<const OpenedFile> file_;
};

}  // namespace plica::io
