#include "io/chunked/codecs.h"

#include <blosc.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>

#include "base/fail.h"
#include "base/text.h"
#include "io/little_endian.h"

namespace plica::io {
namespace {

using CodecKind = Codec::Kind;

struct CodecFacts {
  std::string_view name;
  int usual_level;
  int highest_level;
};
// In the order of `Codec::Kind`. The usual levels are those of zarr-python.
constexpr CodecFacts kCodecFacts[] = {{"gzip", 5, 9},  {"zlib", 5, 9},    {"zstd", 3, 22},
                                      {"blosc", 5, 9}, {"shuffle", 0, 0}, {"crc32c", 0, 0},
                                      {"lzf", 0, 0}};

template <class Handle, class Free>
auto owning(Handle* handle, Free* free) {
  if (handle == nullptr) throw MemoryError("there is no memory left for a codec");
  return std::unique_ptr<Handle, Free*>(handle, free);
}

std::uint32_t crc32c(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit)
        table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * 0x82F6'3B78U;
    }
    return table;
  }();
  std::uint32_t sum = ~0U;
  for (const char byte : bytes) sum = sum >> 8 ^ kTable[(sum ^ byte) & 0xFF];
  return ~sum;
}

// A shuffle stores the first bytes of all elements, then the second, and so on.
template <bool kUndoes>
void shuffle_bytes(std::string_view from, char* to, std::size_t width) {
  const std::size_t count = from.size() / width;
  const char* const in = from.data();
  const auto move_all = [&](auto bytes) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t b = 0; b < bytes; ++b)
        to[kUndoes ? i * bytes + b : b * count + i] = in[kUndoes ? b * count + i : i * bytes + b];
    }
  };
  // With a constant width, the loop becomes vector code.
  width == 2   ? move_all(std::integral_constant<std::size_t, 2>())
  : width == 4 ? move_all(std::integral_constant<std::size_t, 4>())
  : width == 8 ? move_all(std::integral_constant<std::size_t, 8>())
               : move_all(width);
  std::ranges::copy(from.substr(count * width), to + count * width);
}

// h5py's own filter. A byte under 32 leads literals, and any other a copy of earlier output.
std::optional<std::size_t> unpack_lzf(std::string_view from, std::span<char> to) {
  std::size_t made = 0;
  for (std::size_t at = 0; at < from.size();) {
    const auto next = [&]() -> std::size_t { return static_cast<unsigned char>(from[at++]); };
    const std::size_t lead = next();
    std::size_t count = lead >> 5;
    if (count == 0) {
      if (lead >= from.size() - at || lead >= to.size() - made) return std::nullopt;
      made += from.copy(&to[made], lead + 1, at);
      at += lead + 1;
      continue;
    }
    if (from.size() - at < (count == 7 ? 2 : 1)) return std::nullopt;
    count += 2 + (count == 7 ? next() : 0);
    const std::size_t back = ((lead & 31) << 8 | next()) + 1;
    if (back > made || count > to.size() - made) return std::nullopt;
    for (; count > 0; --count, ++made) to[made] = to[made - back];
  }
  return made;
}

// How many bytes it made. None if the data is damaged, or needs more room.
std::optional<std::size_t> unpack(const Codec& codec, std::string_view from, std::span<char> to) {
  if (codec.kind == CodecKind::kLzf) return unpack_lzf(from, to);
  std::size_t size = from.size();
  if (codec.kind == CodecKind::kShuffle) {
    if (size > to.size()) return std::nullopt;
    shuffle_bytes<true>(from, to.data(), codec.width);
    return size;
  }
  if (codec.kind == CodecKind::kZstd) {
    thread_local const auto context = owning(ZSTD_createDCtx(), ZSTD_freeDCtx);
    size = ZSTD_decompressDCtx(context.get(), to.data(), to.size(), from.data(), from.size());
    return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(size);
  }
  if (codec.kind == CodecKind::kBlosc) {
    if (blosc_cbuffer_validate(from.data(), from.size(), &size) != 0 || size > to.size())
      return std::nullopt;
    const int made = blosc_decompress_ctx(from.data(), to.data(), size, 1);
    return made < 0 ? std::nullopt : std::optional<std::size_t>(made);
  }
  thread_local const auto context =
      owning(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto inflate =
      codec.kind == CodecKind::kGzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
  const bool succeeded = inflate(context.get(), from.data(), from.size(), to.data(), to.size(),
                                 &size) == LIBDEFLATE_SUCCESS;
  return succeeded ? std::optional(size) : std::nullopt;
}

// How many bytes it made, or 0 if it failed.
std::size_t pack(const Codec& codec, std::string_view from, std::span<char> to) {
  if (codec.kind == CodecKind::kShuffle) {
    shuffle_bytes<false>(from, to.data(), codec.width);
    return from.size();
  }
  if (codec.kind == CodecKind::kCrc32c) {
    std::ranges::copy(little_endian(crc32c(from), 4), std::ranges::copy(from, to.data()).out);
    return from.size() + 4;
  }
  if (codec.kind == CodecKind::kZstd) {
    thread_local const auto context = owning(ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, codec.level);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    const std::size_t size =
        ZSTD_compress2(context.get(), to.data(), to.size(), from.data(), from.size());
    return ZSTD_isError(size) != 0 ? 0 : size;
  }
  if (codec.kind == CodecKind::kBlosc) {
    return std::max(
        0, blosc_compress_ctx(codec.level, BLOSC_SHUFFLE, codec.width, from.size(), from.data(),
                              to.data(), from.size() + BLOSC_MAX_OVERHEAD, "lz4", 0, 1));
  }
  const auto context = owning(libdeflate_alloc_compressor(codec.level), libdeflate_free_compressor);
  const auto deflate =
      codec.kind == CodecKind::kGzip ? libdeflate_gzip_compress : libdeflate_zlib_compress;
  return deflate(context.get(), from.data(), from.size(), to.data(), to.size());
}

}  // namespace

std::optional<CodecKind> Codec::named(std::string_view name) {
  const auto* const found = std::ranges::find(kCodecFacts, name, &CodecFacts::name);
  if (found == std::end(kCodecFacts)) return std::nullopt;
  return static_cast<Kind>(found - kCodecFacts);
}

std::string_view Codec::name() const { return kCodecFacts[static_cast<int>(kind)].name; }

std::optional<Codec> chosen_codec(const Compression& compression, std::string_view format,
                                  std::string_view usual, std::string_view allowed) {
  if (!compression) return std::nullopt;
  const std::string_view text =
      compression.codec == Compression::kUsual ? usual : compression.codec;
  const std::string_view name = text.substr(0, text.find(':'));
  const std::optional<CodecKind> kind = Codec::named(name);
  if (!kind || allowed.find(fmt::format(" {} ", name)) == std::string_view::npos)
    fail("{} cannot be compressed with {}; it has:{}none", format, in_quotes(name), allowed);
  const CodecFacts& facts = kCodecFacts[static_cast<int>(*kind)];
  int level = facts.usual_level;
  const char* const end = text.data() + text.size();
  if (name != text) {
    const auto parsed = std::from_chars(text.data() + name.size() + 1, end, level);
    if (parsed.ec != std::errc() || parsed.ptr != end || level < 1 || level > facts.highest_level)
      fail("{} is no level of {}; give 1 to {}", in_quotes(text), name, facts.highest_level);
  }
  return Codec{*kind, level};
}

Index longest_encoding(Index bytes) { return bytes + bytes / 4 + 4096; }

void decode_bytes(const Codecs& codecs, std::string_view stored, std::span<std::byte> into) {
  const std::span last(reinterpret_cast<char*>(into.data()), into.size());
  std::vector<char> held;
  for (std::size_t i = codecs.size(); i-- > 0;) {
    if (codecs[i].kind == CodecKind::kCrc32c) {
      const std::string_view all = stored;
      stored.remove_suffix(std::min<std::size_t>(all.size(), 4));
      if (all.substr(stored.size()) != little_endian(crc32c(stored), 4))
        fail("it is damaged: its checksum is wrong");
      continue;
    }
    std::vector<char> next(i == 0 ? 0 : longest_encoding(std::ssize(into)));
    const std::span<char> to = i == 0 ? last : next;
    const std::optional<std::size_t> size = unpack(codecs[i], stored, to);
    if (!size)
      fail("it is damaged: {} cannot unpack it to {} bytes", codecs[i].name(), into.size());
    stored = {to.data(), *size};
    held = std::move(next);
  }
  if (stored.size() != into.size())
    fail("it is damaged: it holds {} bytes, not {}", stored.size(), into.size());
  if (stored.data() != last.data()) std::ranges::copy(stored, last.data());
}

std::string_view encode_bytes(const Codecs& codecs, std::string_view bytes, std::string& room) {
  std::string earlier;
  for (const Codec& codec : codecs) {
    if (bytes.data() == room.data()) bytes = earlier = bytes;
    room.resize(std::max<std::size_t>(room.size(), longest_encoding(std::ssize(bytes))));
    const std::size_t size = pack(codec, bytes, room);
    if (size == 0) fail<MemoryError>("{} cannot pack {} bytes", codec.name(), bytes.size());
    bytes = {room.data(), size};
  }
  return bytes;
}

}  // namespace plica::io
