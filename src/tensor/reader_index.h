#pragma once

#include <plica/shape.h>

#include <compare>
#include <cstddef>
#include <map>
#include <vector>

namespace plica {

struct Source;

// The bytes that something reads: a range of addresses, or all of a source that has none yet.
struct Footprint {
  const Source* pending = nullptr;
  Range addresses;

  bool overlaps(const Footprint& other) const {
    return pending == nullptr && other.pending == nullptr &&
           addresses.begin < other.addresses.end && other.addresses.begin < addresses.end;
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
    const Source* pending;
    int width;
    Index begin;

    std::strong_ordering operator<=>(const Key&) const = default;
  };
  using Map = std::multimap<Key, Reader>;

 public:
  using Entry = Map::iterator;

  Entry add(const Reader& reader) { return entries_.emplace(key_of(reader.footprint), reader); }
  void erase(Entry entry) { entries_.erase(entry); }
  // Refiles an entry without allocating.
  Entry update(Entry entry, const Footprint& footprint);

  std::vector<Reader> readers_of(const Footprint& footprint) const;

 private:
  static Key key_of(const Footprint& footprint);

  Map entries_;
};

}  // namespace plica
