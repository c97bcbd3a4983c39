// Reads the members of a zip file, whatever they hold.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "io/input.h"
#include "io/npz/zip_source.h"

namespace plica::io {

// What the directory says of a member.
struct ZipEntry {
  std::string name;
  zip_uint64_t index;
  Index size;
  Index packed_size;
  std::uint16_t method;
  std::optional<std::uint32_t> checksum;
};

// Threads may share one.
class ZipReader {
 public:
  explicit ZipReader(std::shared_ptr<const OpenedFile> file);

  const std::shared_ptr<const OpenedFile>& file() const { return file_; }
  const std::vector<ZipEntry>& entries() const { return entries_; }
  const std::string& comment() const { return comment_; }

  // A member from its byte `begin` on. Its `take` compares the checksum of all the member, as the
  // request says. The reader must outlive it.
  std::unique_ptr<Input> input(const ZipEntry& entry, Index begin = 0);

 private:
  class Plain;
  class Unpacked;

  std::shared_ptr<const OpenedFile> file_;
  std::mutex mutex_;  // libzip serves one thread at a time.
  ZipFile zip_;
  std::vector<ZipEntry> entries_;
  std::string comment_;
  // The members whose checksums agree. Many tensors may be parts of one, and each would read it
  // all.
  std::set<zip_uint64_t> verified_;
};

}  // namespace plica::io
