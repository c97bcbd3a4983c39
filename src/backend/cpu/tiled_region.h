#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/cpu/kernels.h"
#include "backend/cpu/route.h"
#include "backend/cpu/tuning.h"
#include "plan/plan.h"
#include "runtime/buffer.h"

namespace plica::cpu {

// A region cut into tiles, with a move prepared for each shape in which a part meets a tile. The
// parts write the first stop of the route, or else the destination.
class TiledRegion {
 public:
  // `region` must outlive this.
  TiledRegion(const plan::Region& region, bool streaming, const Tuning& tuning);

  Index tiles() const { return tiles_; }
  // The bytes that one tile writes, at most.
  Index tile_bytes() const;
  Index scratch_bytes() const { return route_.scratch_bytes + registers_ * register_bytes_; }

  // `scratch` is this thread's own, and starts on a cache line.
  void run(Range tiles, std::span<const Buffer> slots, std::byte* output, std::byte* scratch) const;

  std::string describe() const;
  std::string describe_part(std::size_t part) const;

 private:
  struct Load {
    std::size_t read;
    Move move;
  };

  // The work on one part within one tile. A side that is already dense needs no move to be cast.
  struct Piece {
    Shape sizes;
    std::vector<Load> loads;
    std::optional<Move> store;
    std::vector<Index> lines = {};  // Of the first read, if they are worth fetching ahead.
  };

  // Where a part meets a tile.
  struct Meeting {
    const Piece* piece = nullptr;  // Null if it does not.
    Indices within;                // The first index, in the part.
    Index target = 0;              // Its offset from the tile's.
  };

  // The move that takes a tile of this shape on from a stop.
  struct Leg {
    Shape sizes;
    Move move;
  };

  std::vector<Leg> prepare_legs(std::size_t stop) const;
  Piece prepare_piece(const plan::Part& part, const Shape& sizes) const;
  Meeting meet(std::size_t part, const Indices& tile) const;
  Lookahead look_at(const Indices& tile, std::span<const Buffer> slots) const;
  void run_part(std::size_t part, const Indices& tile, std::span<const Buffer> slots,
                std::byte* target, std::byte* registers, Flow& flow) const;

  const plan::Region& region_;
  Index itemsize_;
  Shape tile_;
  Shape counts_;
  Index tiles_;
  Route route_;
  Strides target_strides_;  // Those of the first stop, or else of the destination.
  bool looks_ahead_;
  Index registers_ = 0;
  Index register_bytes_ = 0;
  std::vector<std::vector<Piece>> pieces_;
  std::vector<std::vector<Leg>> legs_;
};

}  // namespace plica::cpu
