#pragma once

#include <plica/shape.h>

#include <compare>
#include <cstddef>
#include <map>
#include <vector>

namespace plica {

struct Source;

// The bytes that something reads. The space is null for addresses, the base of a buffer that has
// none, or a pending source, which has no bytes yet.
struct Footprint {
  const void* space = nullptr;
  Range bytes;

  bool overlaps(const Footprint& other) const {
    return space == other.space && bytes.begin < other.bytes.end && other.bytes.begin < bytes.end;
  }
};

struct Reader {
  Source* source;
  std::size_t operand;
  Footprint footprint;
};

// Finds the pending sources that read some memory. It goes by address, so it also sees two tensors
// that were made from one pointer.
class ReaderIndex {
  // Ranges are filed by the bit width of their length, which bounds how far back one can start.
  struct Key {
    const void* space;
    int width;
    Index begin;

    std::strong_ordering operator<=>(const Key&) const = default;
  };
  using Map = std::multimap<Key, Reader>;

 public:
  using Entry = Map::iterator;

  Entry add(const Reader& reader) { return entries_.emplace(key_of(reader.footprint), reader); }
  void erase(Entry entry) { entries_.erase(entry); }
  // Its entries stay valid.
  void absorb(ReaderIndex& other) { entries_.merge(other.entries_); }
  // Refiles an entry without allocating.
  Entry update(Entry entry, const Footprint& footprint);

  std::vector<Reader> readers_of(const Footprint& footprint) const;
  std::vector<Reader> readers_of(const Source& pending) const;

 private:
  static Key key_of(const Footprint& footprint);

  Map entries_;
};

}  // namespace plica
