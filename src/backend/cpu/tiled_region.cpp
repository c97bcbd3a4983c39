#include "backend/cpu/tiled_region.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "backend/cpu/run_move.h"
#include "backend/cpu/tile_shape.h"
#include "base/checked.h"
#include "base/shapes.h"
#include "base/text.h"

namespace plica::cpu {
namespace {

// Rows this long are streamed straight from the source: few of their cache lines are partial.
constexpr Index kDirectRowBytes = 2048;
// Rows of the stage that lie a multiple of this apart would share too few sets of the cache.
constexpr Index kAliasingPitch = 256;

// Every shape in which a block meets the tiles: along each axis as its first, middle or last tile.
std::vector<Shape> shapes_met(const Indices& start, const Shape& sizes, const Shape& tile) {
  std::vector<Shape> shapes = {{}};
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Index first = std::min(sizes[i], tile[i] - start[i] % tile[i]);
    const Index rest = sizes[i] - first;
    Shape widths;
    for (const Index width : {rest >= tile[i] ? tile[i] : 0, first, rest % tile[i]}) {
      if (width > 0 && std::ranges::find(widths, width) == widths.end()) widths.push_back(width);
    }
    for (const Shape& outer : std::exchange(shapes, {})) {
      for (const Index width : widths) shapes.emplace_back(outer).push_back(width);
    }
  }
  return shapes;
}

Strides dense_strides(const Shape& sizes, Index itemsize) {
  Strides strides = contiguous_strides(sizes);
  for (Index& stride : strides) stride *= itemsize;
  return strides;
}

Move move_between(const Shape& sizes, const Strides& from, const Strides& to, Index itemsize,
                  bool streaming = false) {
  return prepare_move({sizes, {{0, to}, {0, from}}}, itemsize, streaming);
}

bool is_dense(const Shape& sizes, const Strides& strides, Index itemsize) {
  const Strides dense = dense_strides(sizes, itemsize);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > 1 && strides[i] != dense[i]) return false;
  }
  return true;
}

// Whether the part is a plain copy of long rows.
bool copies_long_rows(const plan::Part& part, Index itemsize) {
  return part.program.steps.empty() && !part.box.sizes.empty() &&
         part.box.sizes.back() * itemsize >= kDirectRowBytes &&
         part.box.tracks[plan::kFirstRead].strides.back() == itemsize;
}

}  // namespace

TiledRegion::TiledRegion(const plan::Region& region, bool streaming, const Tuning& tuning)
    : region_(region),
      itemsize_(region.parts[0].program.written()),
      tile_(choose_tile(region, tuning)),
      target_strides_(region.box.tracks[plan::kDestination].strides) {
  const Shape& sizes = region.box.sizes;
  for (std::size_t i = 0; i < sizes.size(); ++i) counts_.push_back(ceil_div(sizes[i], tile_[i]));
  tiles_ = product(counts_);

  const bool writes_runs = !sizes.empty() && target_strides_.back() == itemsize_;
  const bool staged = streaming && writes_runs && !copies_long_rows(main_part(region), itemsize_);
  if (staged) lay_out_stage();
  for (const plan::Part& part : region.parts) {
    std::vector<Piece>& pieces = pieces_.emplace_back();
    for (const Shape& shape : shapes_met(part.start, part.box.sizes, tile_)) {
      pieces.push_back(prepare_piece(part, shape, streaming && !staged));
    }
    if (part.program.steps.empty()) continue;
    registers_ = std::max<Index>(registers_, part.program.registers());
    register_bytes_ =
        std::max(register_bytes_, round_up(product(tile_) * part.program.widest(), kCacheLine));
  }
  if (!staged) return;
  for (const Shape& shape : shapes_met(Indices(sizes.size(), 0), sizes, tile_)) {
    const Strides& to = region.box.tracks[plan::kDestination].strides;
    flushes_.push_back({shape, {}, move_between(shape, target_strides_, to, itemsize_, true)});
  }
}

// The stage is dense within each run of the destination, and may have a spare line between runs.
void TiledRegion::lay_out_stage() {
  Index pitch = itemsize_;
  bool in_run = true;
  for (std::size_t i = tile_.size(); i-- > 0;) {
    if (in_run && tile_[i] > 1 && target_strides_[i] != pitch) {
      in_run = false;
      if (pitch % kAliasingPitch == 0) pitch += kCacheLine;
    }
    target_strides_[i] = pitch;
    pitch *= tile_[i];
  }
  stage_bytes_ = round_up(pitch, kCacheLine);
}

TiledRegion::Piece TiledRegion::prepare_piece(const plan::Part& part, const Shape& sizes,
                                              bool streaming) const {
  Piece piece{sizes, {}, {}};
  if (part.program.steps.empty()) {
    const Strides& from = part.box.tracks[plan::kFirstRead].strides;
    piece.store = move_between(sizes, from, target_strides_, itemsize_, streaming);
    return piece;
  }
  for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
    const Strides& from = part.box.tracks[plan::kFirstRead + i].strides;
    const Index itemsize = part.program.reads[i].itemsize;
    if (is_dense(sizes, from, itemsize)) continue;
    piece.loads.push_back({i, move_between(sizes, from, dense_strides(sizes, itemsize), itemsize)});
  }
  if (!is_dense(sizes, target_strides_, itemsize_)) {
    piece.store = move_between(sizes, dense_strides(sizes, itemsize_), target_strides_, itemsize_);
  }
  return piece;
}

Index TiledRegion::tile_bytes() const { return product(tile_) * itemsize_; }

void TiledRegion::run_part(std::size_t p, const Indices& corner, std::span<const Buffer> slots,
                           std::byte* target, std::byte* registers) const {
  const plan::Part& part = region_.parts[p];
  Shape sizes;
  Indices within;
  for (std::size_t i = 0; i < corner.size(); ++i) {
    const Index begin = std::max(corner[i], part.start[i]);
    const Index end = std::min(corner[i] + tile_[i], part.start[i] + part.box.sizes[i]);
    if (begin >= end) return;
    sizes.push_back(end - begin);
    within.push_back(begin - part.start[i]);
    target += (begin - corner[i]) * target_strides_[i];
  }
  const Piece& piece = *std::ranges::find(pieces_[p], sizes, &Piece::sizes);

  SmallVector<const std::byte*> values;
  for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
    const Index offset = part.box.tracks[plan::kFirstRead + i].at(within);
    values.push_back(slots[part.program.reads[i].slot].host() + offset);
  }
  for (const auto& [read, move] : piece.loads) {
    std::byte* const loaded = registers + read * register_bytes_;
    run_move(move, values[read], loaded);
    values[read] = loaded;
  }
  const std::byte* const result = run_steps(part.program, product(sizes), values, registers,
                                            register_bytes_, piece.store ? nullptr : target);
  if (piece.store) run_move(*piece.store, result, target);
}

void TiledRegion::run(Range tiles, std::span<const Buffer> slots, std::byte* output,
                      std::byte* scratch) const {
  Indices tile = unflatten(tiles.begin, counts_);
  Indices corner = tile;
  Shape sizes = tile;
  for (Index left = tiles.size(); left > 0; --left, next_index(tile, counts_)) {
    for (std::size_t i = 0; i < tile.size(); ++i) {
      corner[i] = tile[i] * tile_[i];
      sizes[i] = std::min(tile_[i], region_.box.sizes[i] - corner[i]);
    }
    std::byte* const destination = output + region_.box.tracks[plan::kDestination].at(corner);
    for (std::size_t p = 0; p < pieces_.size(); ++p) {
      run_part(p, corner, slots, flushes_.empty() ? destination : scratch, scratch + stage_bytes_);
    }
    if (flushes_.empty()) continue;
    const Piece& flush = *std::ranges::find(flushes_, sizes, &Piece::sizes);
    if (flush.store) run_move(*flush.store, scratch, destination);
  }
}

std::string TiledRegion::describe() const {
  return fmt::format("{} of {}{}", counted(tiles_, "tile", "tiles"), to_string(tile_),
                     flushes_.empty() ? "" : ", staged");
}

std::string TiledRegion::describe_part(std::size_t part) const {
  const Piece& piece =
      *std::ranges::max_element(pieces_[part], {}, [](const Piece& p) { return product(p.sizes); });
  std::vector<std::string> stages;
  stages.reserve(piece.loads.size() + 2);
  for (const Load& load : piece.loads) stages.push_back(cpu::describe(load.move));
  if (!region_.parts[part].program.steps.empty()) stages.emplace_back("cast");
  if (piece.store) stages.push_back(cpu::describe(*piece.store));
  return joined(stages, ", then ", std::identity());
}

}  // namespace plica::cpu
