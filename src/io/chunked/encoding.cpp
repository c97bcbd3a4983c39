#include "io/chunked/encoding.h"

#include <plica/device.h>

#include <algorithm>
#include <cstring>

#include "base/shapes.h"
#include "base/text.h"
#include "io/chunked/stored_array.h"
#include "io/stored.h"
#include "io/value_stream.h"
#include "runtime/host_memory.h"
#include "runtime/threads.h"

namespace plica::io {
namespace {

// Large enough to compress well and to keep files few, and small enough for reading a part.
constexpr Index kLargestChosenChunk = Index{4} << 20;
// Enough for the threads to end at nearly the same time, and for each to wake seldom.
constexpr Index kPiecesPerThread = 4;
constexpr Index kLeastBatchBytes = Index{4} << 20;
constexpr Index kMostPieces = 4096;

// Halving the longest side gives a shape near a cube, and sides that often divide the array's.
Shape chosen_chunk(Shape chunk, DType dtype, Index most) {
  for (Index& size : chunk) size = std::max<Index>(size, 1);
  while (description_of(dtype, chunk).bytes > most) {
    Index& longest = *std::ranges::max_element(chunk);
    longest = ceil_div(longest, 2);
  }
  return chunk;
}

Shape given_sizes(const char* what, const Shape& given, const Shape& whole) {
  Shape sizes = given;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == -1) sizes[i] = std::max<Index>(whole[i], 1);
    if (sizes[i] < 1)
      fail("the {} are {}; give positive sizes, or -1 for a whole axis", what, to_string(given));
  }
  return sizes;
}

}  // namespace

Chunking::Chunking(const Description& array, const SaveOptions& options) {
  if (!array.dtype) {
    fail<TypeError>("only safetensors has the type {}; save it as that, or drop it",
                    in_quotes_shortened(array.type_name));
  }
  const Shape& shape = array.shape;
  const auto applies = [&](const std::optional<Shape>& sizes) {
    return sizes && sizes->size() == shape.size();
  };
  chunk = applies(options.chunks) ? given_sizes("chunks", options.chunks.value_or(shape), shape)
                                  : chosen_chunk(shape, *array.dtype,
                                                 std::min(kLargestChosenChunk, options.memory / 8));
  has_shards = applies(options.shards);
  shard = grid = chunk;
  if (has_shards) {
    Shape whole = shape;
    for (std::size_t i = 0; i < shape.size(); ++i) whole[i] = round_up(shape[i], chunk[i]);
    shard = given_sizes("shards", options.shards.value_or(shape), whole);
  }
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shard[i] % chunk[i] != 0) {
      fail("the shards {} are no multiples of the chunks {}; give chunks that divide them",
           to_string(shard), to_string(chunk));
    }
    grid[i] = ceil_div(shape[i], shard[i]);
  }
  chunk_bytes = description_of(*array.dtype, chunk).bytes;
  bytes = checked_mul("its size", description_of(*array.dtype, shard).bytes, product(grid));
  if (chunk_bytes >= kLargestChunk) {
    fail("chunks of {} have {}; keep them under {}", to_string(chunk), byte_count(chunk_bytes),
         byte_count(kLargestChunk));
  }
  if (chunk_bytes > options.memory / 2) {
    fail("chunks of {} need {} to work in; give it that much memory, or smaller chunks",
         to_string(chunk), byte_count(2 * chunk_bytes));
  }
}

Tensor Chunking::in_order(const Tensor& values, const Scalar& fill) const {
  Paddings padding;
  Shape split;
  Axes levels[3];
  for (std::size_t i = 0; i < chunk.size(); ++i) {
    padding.push_back({0, grid[i] * shard[i] - values.shape()[i]});
    const Index sizes[] = {grid[i], shard[i] / chunk[i], chunk[i]};
    for (int level = 0; level < 3; ++level) {
      if (sizes[level] == 1) continue;
      levels[level].push_back(std::ssize(split));
      split.push_back(sizes[level]);
    }
  }
  Axes order;
  for (const Axes& level : levels) {
    for (const Index axis : level) order.push_back(axis);
  }
  const bool has_edges = product(split) != values.size();
  return (has_edges ? values.pad(padding, PadMode::Constant, fill) : values)
      .reshape(split)
      .permute(order);
}

bool Chunking::is_beyond(Index number, const Shape& shape) const {
  Shape in_shard = shard;
  for (std::size_t i = 0; i < shape.size(); ++i) in_shard[i] /= chunk[i];
  const Indices outer = unflatten(number / product(in_shard), grid);
  const Indices inner = unflatten(number % product(in_shard), in_shard);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (outer[i] * shard[i] + inner[i] * chunk[i] >= shape[i]) return true;
  }
  return false;
}

void check_ranks(const Archive& archive, const SaveOptions& options) {
  if (options.shards && !options.chunks) fail("shards need chunks too; give their shape");
  for (const std::optional<Shape>& sizes : {options.chunks, options.shards}) {
    const auto has_that_rank = [&](const std::string& name) {
      return archive.member(name).describe().shape.size() == sizes->size();
    };
    if (sizes && std::ranges::none_of(archive.names(), has_that_rank)) {
      fail("no array has the {} of {}; give one size for each axis",
           counted(std::ssize(*sizes), "axis", "axes"), to_string(*sizes));
    }
  }
}

void encode_pieces(const Tensor& values, Workspace& workspace, const Encoding& encoding) {
  const Index total = values.size() * itemsize(values.dtype());
  const Index size = encoding.piece_bytes;
  const Index wanted = std::max(kPiecesPerThread * num_threads(), kLeastBatchBytes / size);
  const Index most = std::clamp<Index>(
      std::min({wanted, workspace.capacity() / size, ceil_div(total, size)}), 1, kMostPieces);
  const Buffer batch = allocate_host(most * size);
  std::vector<std::string> rooms(most);
  std::vector<std::string_view> pieces;
  ValueStream stream(values, workspace);
  std::span<const std::byte> left;
  for (Index done = 0, first = 0; done < total; first += std::ssize(pieces)) {
    pieces.clear();
    while (done < total && std::ssize(pieces) < most) {
      std::byte* const piece = batch.host() + std::ssize(pieces) * size;
      const std::size_t length = std::min(size, encoding.period - done % encoding.period);
      for (std::size_t held = 0; held < length;) {
        if (left.empty()) left = stream.next();
        const std::size_t count = std::min(left.size(), length - held);
        std::memcpy(piece + held, left.data(), count);
        left = left.subspan(count);
        held += count;
      }
      pieces.emplace_back(reinterpret_cast<const char*>(piece), length);
      done += static_cast<Index>(length);
    }
    parallel_for(std::ssize(pieces), [&](Index i) {
      pieces[i] = encode_bytes(encoding.codecs, pieces[i], rooms[i]);
      if (encoding.in_any_order) encoding.put(first + i, pieces[i]);
    });
    for (Index i = 0; i < std::ssize(pieces) && !encoding.in_any_order; ++i)
      encoding.put(first + i, pieces[i]);
  }
  stream.next();
}

}  // namespace plica::io
