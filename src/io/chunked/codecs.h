// The steps between the bytes of a chunk and those that are stored.
#pragma once

#include <plica/files.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace plica::io {

struct Codec {
  enum class Kind : std::uint8_t { kGzip, kZlib, kZstd, kBlosc, kShuffle, kCrc32c, kLzf };

  // By the name that Zarr gives it.
  static std::optional<Kind> named(std::string_view name);
  std::string_view name() const;

  Kind kind;
  int level = 0;
  int width = 1;  // Of the elements whose bytes are shuffled.
};
// In the order of encoding.
using Codecs = std::vector<Codec>;

// The compressor that a caller asks for, if any. `usual` is the format's own, and `allowed` lists
// all that it has between spaces.
std::optional<Codec> chosen_codec(const Compression& compression, std::string_view format,
                                  std::string_view usual, std::string_view allowed);

// No encoder makes more of that many bytes.
Index longest_encoding(Index bytes);
// Throws unless the stored bytes give exactly as many as `into` has.
void decode_bytes(const Codecs& codecs, std::string_view stored, std::span<std::byte> into);
// The result lies in `bytes` or in `room`, which may be used again.
std::string_view encode_bytes(const Codecs& codecs, std::string_view bytes, std::string& room);

}  // namespace plica::io
