#include "io/npz/checksum.h"

#include <zlib.h>

#include <algorithm>
#include <vector>

#include "base/checked.h"

namespace plica::io {
namespace {

// It stays in the cache between being read and being summed.
constexpr Index kSummedAtOnce = Index{64} << 10;

std::uint32_t continued(std::uint32_t sum, const std::byte* bytes, Index count) {
  return crc32(sum, reinterpret_cast<const Bytef*>(bytes), count);
}

}  // namespace

void Checksum::add_pieces(Range bytes, const Progress& progress,
                          const std::function<std::uint32_t(Range)>& sum_of) {
  std::vector<std::uint32_t> sums(ceil_div(bytes.size(), kPieceBytes));
  for_each_piece(bytes, progress, [&](Index number, Range piece) { sums[number] = sum_of(piece); });
  for (Index left = bytes.size(); const std::uint32_t sum : sums) {
    value_ = crc32_combine(value_, sum, std::min(left, kPieceBytes));
    left -= kPieceBytes;
  }
}

void Checksum::add(std::span<const std::byte> bytes) {
  add_pieces({0, std::ssize(bytes)}, nullptr,
             [&](Range piece) { return continued(0, &bytes[piece.begin], piece.size()); });
}

void Checksum::add(const File& file, Range bytes, const Progress& progress) {
  add_pieces(bytes, progress, [&](Range piece) {
    std::vector<std::byte> buffer(std::min(piece.size(), kSummedAtOnce));
    std::uint32_t sum = 0;
    for (Index at = piece.begin; at < piece.end; at += kSummedAtOnce) {
      const Index count = std::min(piece.end - at, kSummedAtOnce);
      file.read(at, count, buffer.data());
      sum = continued(sum, buffer.data(), count);
    }
    return sum;
  });
}

}  // namespace plica::io
