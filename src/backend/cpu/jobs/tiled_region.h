#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "backend/cpu/compute/computation.h"
#include "backend/cpu/jobs/access.h"
#include "backend/cpu/jobs/route.h"
#include "plan/plan.h"
#include "runtime/buffer.h"

namespace plica::cpu {

enum class Stores : std::uint8_t {
  kCached,
  kStreamed,  // From a staging buffer, unless the rows are long.
  kDirect,    // Streamed by the moves themselves, where they write whole cache lines.
};

// A region cut into tiles, with a move prepared for each shape in which a part meets a tile. The
// parts write the first buffer of the route, or else the destination.
class TiledRegion {
 public:
  // The regions must outlive this. If `region` is joined, `apart` is the one that it came from.
  TiledRegion(const plan::Region& region, Shape tile, Stores stores,
              const plan::Region* apart = nullptr);

  bool is_staged() const { return route_.is_staged; }
  // Whether nearly all is streamed directly, if the output starts a cache line.
  bool streams_directly() const;
  // Whether a joined region can run.
  bool can_join() const;
  Index tiles() const { return tiles_; }
  // The bytes that one tile writes, at most.
  Index tile_bytes() const;
  Index scratch_bytes() const { return route_.scratch_bytes + computing_bytes_; }

  // `scratch` is this thread's own, and starts on a cache line. If `flow` is fetching, that goes
  // on.
  void run(Range tiles, std::span<const Buffer> slots, std::byte* output, std::byte* scratch,
           Flow& flow) const;

  void find_accesses(Range tiles, int output, std::vector<Access>& accesses) const;

  std::string describe() const;
  std::string describe_part(std::size_t part) const;

 private:
  // The work on one part within one tile: a move, or else a computation.
  struct Piece {
    Shape sizes;
    std::variant<Move, Computation> work;
    std::vector<Fetch> fetches = {};
    std::vector<Index> loads = {};  // The same lines, in the order of a move's loads.
  };

  // Where a part meets a tile.
  struct Meeting {
    const Piece* piece = nullptr;  // Null if it does not.
    Indices within;                // The first index, in the part.
    Index target = 0;              // Its offset from the tile's.
  };

  // The move that takes a tile of this shape on from a buffer.
  struct Leg {
    Shape sizes;
    Move move;
  };

  // The leg that streams from the staging buffer is left to a drain.
  std::size_t moved_legs() const { return legs_.size() - (route_.streams_staged ? 1 : 0); }
  // What the kernels report for each element of a part.
  Index progress_of(const plan::Part& part) const;
  const Piece& largest_piece(std::size_t part) const;
  std::vector<Leg> prepare_legs(std::size_t buffer) const;
  Piece prepare_piece(const plan::Part& part, const Shape& sizes) const;
  Meeting meet(std::size_t part, const Indices& tile) const;
  std::byte* destination_of(const Indices& tile, std::byte* output) const;
  void look_at(const Indices& tile, Index elements, std::span<const Buffer> slots,
               std::byte* output, Flow& flow) const;
  void run_part(std::size_t part, const Indices& tile, std::span<const Buffer> slots,
                std::byte* target, std::byte* scratch, Computation::Last& last, Flow& flow) const;

  const plan::Region& region_;
  const plan::Region* apart_;
  Index itemsize_;
  Shape tile_;
  Shape counts_;
  Index tiles_;
  Route route_;
  Strides target_strides_;  // Those of the first buffer, or else of the destination.
  Stores stores_;
  bool looks_ahead_ = false;
  Index progress_ = 0;  // That of the main part.
  Index computing_bytes_ = 0;
  // Those of a tile of a large destination that cannot be streamed, which have to be read first.
  std::vector<Index> stored_lines_;
  std::vector<std::vector<Piece>> pieces_;
  std::vector<std::vector<Leg>> legs_;
};

}  // namespace plica::cpu
