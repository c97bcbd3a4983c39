#include "graph/reader_index.h"

#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

namespace plica {

ReaderIndex::Key ReaderIndex::key_of(const Footprint& footprint) {
  const auto length = static_cast<std::uint64_t>(footprint.bytes.size());
  return {footprint.space, static_cast<int>(std::bit_width(length)), footprint.bytes.begin};
}

ReaderIndex::Entry ReaderIndex::update(Entry entry, const Footprint& footprint) {
  auto node = entries_.extract(entry);
  node.key() = key_of(footprint);
  node.mapped().footprint = footprint;
  return entries_.insert(std::move(node));
}

std::vector<Reader> ReaderIndex::readers_of(const Footprint& footprint) const {
  std::vector<Reader> readers;
  const void* const space = footprint.space;
  const auto first_of_width = [&](int width) {
    return entries_.lower_bound({space, width, std::numeric_limits<Index>::min()});
  };
  for (auto group = first_of_width(0); group != entries_.end() && group->first.space == space;) {
    const int width = group->first.width;
    const auto longest = static_cast<Index>((std::uint64_t{1} << width) - 1);
    const auto last = entries_.lower_bound({space, width, footprint.bytes.end});
    for (auto entry = entries_.lower_bound({space, width, footprint.bytes.begin - longest});
         entry != last; ++entry) {
      if (entry->second.footprint.overlaps(footprint)) readers.push_back(entry->second);
    }
    group = first_of_width(width + 1);
  }
  return readers;
}

std::vector<Reader> ReaderIndex::readers_of(const Source& pending) const {
  std::vector<Reader> readers;
  const auto [first, last] = entries_.equal_range(key_of({&pending, {}}));
  for (auto entry = first; entry != last; ++entry) readers.push_back(entry->second);
  return readers;
}

}  // namespace plica
