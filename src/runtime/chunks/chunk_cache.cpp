#include "runtime/chunks/chunk_cache.h"

#include "runtime/host_memory.h"

namespace plica {

void ChunkCache::spill_at_once(const ChunkedArray& array) {
  const std::lock_guard lock(mutex_);
  spilled_at_once_.insert(&array);
}

Buffer ChunkCache::get(const ChunkedArray& array, const Indices& place, Range wanted) {
  Key key{&array, 0};
  for (std::size_t i = 0; i < place.size(); ++i) key.second = key.second * array.grid[i] + place[i];
  std::unique_lock lock(mutex_);
  const Entry entry = entries_[key];
  if (entry.held) {
    held_.splice(held_.begin(), held_, *entry.held);
    return held_.front().bytes.shifted(wanted.begin);
  }
  const bool spills = entry.was_dropped || spilled_at_once_.contains(&array);
  lock.unlock();
  if (entry.spilled >= 0) {
    Buffer bytes = allocate_host(wanted.size());
    file_->read(entry.spilled + wanted.begin, wanted.size(), bytes.host());
    return bytes;
  }
  const Buffer bytes = allocate_host(array.chunk_bytes());
  array.decode(place, bytes.host());
  spills ? spill(key, bytes) : hold(key, bytes);
  return bytes.shifted(wanted.begin);
}

// The newest stays even if it alone is too large, as it is in memory for its reader anyway.
void ChunkCache::hold(const Key& key, const Buffer& bytes) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[key];
  if (entry.held) return;
  entry.held = held_.insert(held_.begin(), {key, bytes});
  held_bytes_ += key.first->chunk_bytes();
  while (held_bytes_ > capacity_ && held_.size() > 1) {
    Entry& oldest = entries_[held_.back().key];
    oldest.held.reset();
    oldest.was_dropped = true;
    held_bytes_ -= held_.back().key.first->chunk_bytes();
    held_.pop_back();
  }
}

void ChunkCache::spill(const Key& key, const Buffer& bytes) {
  const Index count = key.first->chunk_bytes();
  std::unique_lock lock(mutex_);
  if (!file_) file_ = File::temporary(folder_);
  const Index offset = std::exchange(file_bytes_, file_bytes_ + count);
  lock.unlock();
  file_->write(offset, count, bytes.host());
  lock.lock();
  entries_[key].spilled = offset;
}

}  // namespace plica
