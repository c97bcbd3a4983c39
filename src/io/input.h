#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/pipe.h"
#include "io/reading.h"

namespace plica::io {

// Bytes that are taken from first to last: a file, a pipe, or a member of an archive.
class Input {
 public:
  virtual ~Input() = default;

  // Fewer bytes only at the end.
  virtual std::string read(Index count) = 0;
  // The next `count` bytes as uint8, or all that are left. It throws if there are fewer.
  virtual Tensor take(std::optional<Index> count, const Request& request) = 0;
  // Throws unless there are `count` more, if that can be known without reading them.
  virtual void expect(Index /*count*/) const {}
};

class FileInput : public Input {
 public:
  FileInput(std::shared_ptr<const OpenedFile> file, Range left)
      : file_(std::move(file)), left_(left) {}

  std::string read(Index count) override;
  Tensor take(std::optional<Index> count, const Request& request) override;
  void expect(Index count) const override;

 protected:
  std::shared_ptr<const OpenedFile> file_;
  Range left_;
};

// What `take` gives for an input that is no part of a file. To be opened, long data becomes a
// temporary file.
Tensor take_by_reading(Input& input, std::optional<Index> count, const Request& request);

// A path that is open for reading.
struct Opened {
  std::shared_ptr<const OpenedFile> file;  // Null unless it is a regular file.
  std::shared_ptr<Input> input;
  std::string head;  // Its first bytes, which `input` still has.
};
Opened open_input(const std::string& path, const Progress& progress);

// Throws the error for a `part` of a file that has only `present` of its bytes.
void check_length(const char* part, Index needed, Index present);

}  // namespace plica::io
