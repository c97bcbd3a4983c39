// A chunked array, read as if it were a file of its row-major bytes.
#pragma once

#include <memory>

#include "base/file.h"
#include "layout/box.h"
#include "runtime/chunks/chunk_cache.h"
#include "runtime/chunks/lattice.h"

namespace plica {

class ChunkedFile final : public File {
 public:
  // Without a cache, each read decodes all the chunks that it meets.
  explicit ChunkedFile(std::shared_ptr<const ChunkedArray> array,
                       std::shared_ptr<ChunkCache> cache = nullptr);

  // Null if the file is any other.
  static const ChunkedFile* of(const File* file) { return dynamic_cast<const ChunkedFile*>(file); }
  const std::shared_ptr<const ChunkedArray>& array() const { return array_; }

  Index read_up_to(Index offset, Index count, void* into) const override;
  void check_unchanged() const override { array_->check_unchanged(); }
  // Reads evenly spaced bytes from `first` on. All threads decode.
  void gather(Index first, const std::vector<Spacing>& spacings, std::byte* into) const;

  // About how many bytes are decoded for a box with those sizes, and those strides in bytes.
  double decoded_for(const Shape& sizes, const Strides& strides) const;
  // Says that such a box is about to be read in blocks.
  void expect_blocks(const Shape& sizes, const Strides& strides, const Shape& block) const;

 private:
  struct Piece;
  Piece piece_of(const SpacedBox& box, const Indices& place) const;
  void gather_boxes(const std::vector<SpacedBox>& boxes, std::byte* into) const;
  void copy_from(const Indices& place, const std::vector<Piece>& pieces, std::byte* into) const;

  std::shared_ptr<const ChunkedArray> array_;
  std::shared_ptr<ChunkCache> cache_;
  // With a last axis for the bytes of an element, since a bitcast may read just some of them.
  Shape shape_;
  Shape chunk_;
};

}  // namespace plica
