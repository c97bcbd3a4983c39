// Cutting a tensor into chunks, and encoding those on all threads, within a workspace.
#pragma once

#include <plica/files.h>

#include <functional>
#include <string_view>

#include "io/chunked/codecs.h"
#include "runtime/blocks/workspace.h"

namespace plica::io {

// The chunks of one array, and the shards that hold them. Without shards, both are the same.
struct Chunking {
  // The options count if they have the array's rank. Throws if they are not valid.
  Chunking(const Description& array, const SaveOptions& options);

  // The tensor whose row-major bytes are all chunks, shard by shard, with `fill` beyond the array.
  Tensor in_order(const Tensor& values, const Scalar& fill) const;
  // Whether the chunk of that number, in that order, lies wholly beyond an array of that shape.
  bool is_beyond(Index number, const Shape& shape) const;

  Shape chunk;
  Shape shard;
  Shape grid;  // Of the shards.
  bool has_shards = false;
  Index chunk_bytes;
  Index bytes;  // Of all chunks.
};

// Throws if the options give chunks or shards, and no member has their rank.
void check_ranks(const Archive& archive, const SaveOptions& options);

// What becomes of the row-major bytes of a tensor, piece by piece.
struct Encoding {
  Codecs codecs;
  Index piece_bytes;
  // Where the pieces begin anew, if that is no multiple of them: the last one before is shorter.
  Index period;
  // Whether any thread may `put`, in any order. Else the caller's does, from first to last.
  bool in_any_order;
  std::function<void(Index number, std::string_view encoded)> put;
};
void encode_pieces(const Tensor& values, Workspace& workspace, const Encoding& encoding);

}  // namespace plica::io
