// Decoded chunks that one evaluation may need again.
#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "base/file.h"
#include "runtime/buffer.h"
#include "runtime/chunks/chunked_array.h"

namespace plica {

// The latest chunks stay in memory. One that is wanted again after it has left goes to a temporary
// file, so no order of reading decodes a chunk time and again. Threads may share it.
class ChunkCache {
 public:
  ChunkCache(Index capacity, std::filesystem::path folder)
      : capacity_(capacity), folder_(std::move(folder)) {}

  Index capacity() const { return capacity_; }
  // Says that the array's chunks will not stay in memory for as long as they are needed.
  void spill_at_once(const ChunkedArray& array);

  // Memory that holds at least the `wanted` bytes of that chunk, from its start on.
  Buffer get(const ChunkedArray& array, const Indices& place, Range wanted);

 private:
  using Key = std::pair<const ChunkedArray*, Index>;
  struct Held {
    Key key;
    Buffer bytes;
  };
  struct Entry {
    std::optional<std::list<Held>::iterator> held;
    Index spilled = -1;  // Its offset in the file.
    bool was_dropped = false;
  };

  void hold(const Key& key, const Buffer& bytes);
  void spill(const Key& key, const Buffer& bytes);

  Index capacity_;
  std::filesystem::path folder_;

  std::mutex mutex_;
  std::set<const ChunkedArray*> spilled_at_once_;
  std::map<Key, Entry> entries_;
  std::list<Held> held_;  // The one that was used last comes first.
  Index held_bytes_ = 0;
  std::shared_ptr<File> file_;
  Index file_bytes_ = 0;
};

}  // namespace plica
