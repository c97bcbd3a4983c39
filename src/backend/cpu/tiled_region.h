#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/cpu/move.h"
#include "backend/cpu/tuning.h"
#include "plan/plan.h"
#include "runtime/buffer.h"

namespace plica::cpu {

// A region cut into tiles, with a move prepared for each shape in which a part meets a tile. The
// parts either write the destination directly, or fill a stage that is then written out in whole
// cache lines.
class TiledRegion {
 public:
  // `region` must outlive this.
  TiledRegion(const plan::Region& region, bool streaming, const Tuning& tuning);

  Index tiles() const { return tiles_; }
  // The bytes that one tile writes, at most.
  Index tile_bytes() const;
  Index scratch_bytes() const { return stage_bytes_ + registers_ * register_bytes_; }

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
  };

  void lay_out_stage();
  Piece prepare_piece(const plan::Part& part, const Shape& sizes, bool streaming) const;
  void run_part(std::size_t part, const Indices& corner, std::span<const Buffer> slots,
                std::byte* target, std::byte* registers) const;

  const plan::Region& region_;
  Index itemsize_;
  Shape tile_;
  Shape counts_;
  Index tiles_;
  Strides target_strides_;  // Those of the stage, or else of the destination.
  Index stage_bytes_ = 0;
  Index registers_ = 0;
  Index register_bytes_ = 0;
  std::vector<std::vector<Piece>> pieces_;
  std::vector<Piece> flushes_;
};

}  // namespace plica::cpu
