#include "backend/cpu/jobs/tiled_region.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "backend/cpu/jobs/joined_parts.h"
#include "backend/cpu/jobs/tile_shape.h"
#include "backend/cpu/move/load_order.h"
#include "backend/cpu/move/run_move.h"
#include "base/checked.h"
#include "base/shapes.h"
#include "base/text.h"

namespace plica::cpu {
namespace {

// A processor drops many of the prefetches for the next tile. So a move asks for each line once
// more, this many lines before it loads it. On Zen 5, from 64 to 128 are as good.
constexpr Index kLoadLead = 96;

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

}  // namespace

TiledRegion::TiledRegion(const plan::Region& region, Shape tile, Stores stores,
                         const plan::Region* apart)
    : region_(region),
      apart_(apart),
      itemsize_(region.parts[0].program.written()),
      tile_(std::move(tile)),
      stores_(stores) {
  const MainRead main = main_read(region);
  if (stores != Stores::kDirect)
    route_ = choose_route(region, main, tile_, stores == Stores::kStreamed);
  target_strides_ = route_.buffers.empty() ? region.box.maps[plan::kDestination].strides
                                           : route_.buffers[0].strides;

  const Shape& sizes = region.box.sizes;
  for (std::size_t i = 0; i < sizes.size(); ++i) counts_.push_back(ceil_div(sizes[i], tile_[i]));
  tiles_ = product(counts_);

  for (const plan::Part& part : region.parts) {
    std::vector<Piece>& pieces = pieces_.emplace_back();
    for (const Shape& shape : shapes_met(part.start, part.box.sizes, tile_)) {
      const Piece& piece = pieces.emplace_back(prepare_piece(part, shape));
      looks_ahead_ |= !piece.fetches.empty();
      if (const auto* const computation = std::get_if<Computation>(&piece.work)) {
        computing_bytes_ = std::max(computing_bytes_, computation->scratch_bytes());
      }
    }
  }
  for (std::size_t buffer = 0; buffer < route_.buffers.size(); ++buffer)
    legs_.push_back(prepare_legs(buffer));
  progress_ = progress_of(main.part);
  if (stores == Stores::kStreamed && looks_ahead_ && !route_.streams_staged && !route_.streams_rows)
    stored_lines_ = lines_of(tile_, region.box.maps[plan::kDestination].strides, itemsize_);
}

Index TiledRegion::progress_of(const plan::Part& part) const {
  return part.program.steps.empty() ? itemsize_ * static_cast<Index>(1 + moved_legs())
                                    : part.program.cost();
}

std::vector<TiledRegion::Leg> TiledRegion::prepare_legs(std::size_t buffer) const {
  const bool last = buffer + 1 == route_.buffers.size();
  const AffineMap& next = last ? region_.box.maps[plan::kDestination] : route_.buffers[buffer + 1];
  std::vector<Leg> legs;
  for (const Shape& shape : shapes_met(Indices(tile_.size(), 0), region_.box.sizes, tile_)) {
    const Box box{shape, {{0, next.strides}, {0, route_.buffers[buffer].strides}}};
    legs.push_back({shape, last && route_.streams_staged ? prepare_stream(box, itemsize_)
                                                         : prepare_move(box, itemsize_)});
  }
  return legs;
}

TiledRegion::Piece TiledRegion::prepare_piece(const plan::Part& part, const Shape& sizes) const {
  Box box{sizes, part.box.maps};
  box.maps[plan::kDestination].strides = target_strides_;
  for (AffineMap& map : box.maps) map.offset = 0;
  Piece piece{sizes, {}};
  if (!part.program.steps.empty()) {
    piece.work.emplace<Computation>(part.program, box, route_.streams_rows);
  } else {
    Move& move = piece.work.emplace<Move>(route_.streams_rows && copies_long_rows(part)
                                              ? prepare_stream(box, itemsize_)
                                              : prepare_move(box, itemsize_));
    move.streams = stores_ == Stores::kDirect && writes_whole_lines(move);
    if (move.streams) move.panel = panel_for(move);
  }
  if (stores_ != Stores::kCached && apart_ == nullptr &&
      product(sizes) >= product(tile_) / kMinorShare) {
    piece.fetches = fetches_for(box, part.program);
    const auto* const move = std::get_if<Move>(&piece.work);
    if (move != nullptr && !piece.fetches.empty()) piece.loads = lines_in_load_order(*move);
  }
  return piece;
}

const TiledRegion::Piece& TiledRegion::largest_piece(std::size_t part) const {
  return *std::ranges::max_element(pieces_[part], {},
                                   [](const Piece& p) { return product(p.sizes); });
}

bool TiledRegion::streams_directly() const {
  const AffineMap& destination = region_.box.maps[plan::kDestination];
  for (std::size_t i = 0; i < tile_.size(); ++i) {
    if (counts_[i] > 1 && tile_[i] * destination.strides[i] % kCacheLine != 0) return false;
  }
  for (std::size_t p = 0; p < pieces_.size(); ++p) {
    const auto* const move = std::get_if<Move>(&largest_piece(p).work);
    if (move == nullptr || !move->streams ||
        destination.at(region_.parts[p].start) % kCacheLine != 0)
      return false;
  }
  return true;
}

bool TiledRegion::can_join() const {
  return !route_.is_packed && std::ranges::all_of(pieces_[0], [](const Piece& piece) {
    return reads_sources_by_rows(std::get<Move>(piece.work));
  });
}

Index TiledRegion::tile_bytes() const { return product(tile_) * itemsize_; }

TiledRegion::Meeting TiledRegion::meet(std::size_t p, const Indices& tile) const {
  const plan::Part& part = region_.parts[p];
  Meeting meeting;
  Shape sizes;
  for (std::size_t i = 0; i < tile.size(); ++i) {
    const Index corner = tile[i] * tile_[i];
    const Index begin = std::max(corner, part.start[i]);
    const Index end = std::min(corner + tile_[i], part.start[i] + part.box.sizes[i]);
    if (begin >= end) return meeting;
    sizes.push_back(end - begin);
    meeting.within.push_back(begin - part.start[i]);
    meeting.target += (begin - corner) * target_strides_[i];
  }
  meeting.piece = &*std::ranges::find(pieces_[p], sizes, &Piece::sizes);
  return meeting;
}

// Fetches for the part that reads the most, while so many elements of the tile before are made.
void TiledRegion::look_at(const Indices& tile, Index elements, std::span<const Buffer> slots,
                          std::byte* output, Flow& flow) const {
  std::size_t most = 0;
  for (std::size_t p = 0; p < pieces_.size(); ++p) {
    const Meeting meeting = meet(p, tile);
    if (meeting.piece == nullptr || meeting.piece->fetches.empty()) continue;
    const std::vector<Fetch>& fetches = meeting.piece->fetches;
    if (fetches[0].lines.size() <= most) continue;
    most = fetches[0].lines.size();
    const plan::Part& part = region_.parts[p];
    for (const Fetch& fetch : fetches) {
      (&fetch == fetches.data() ? flow.ahead : flow.second) = {
          slots[part.program.reads[fetch.read].slot].host() +
              part.box.maps[plan::kFirstRead + fetch.read].at(meeting.within),
          fetch.lines, elements * progress_of(part)};
    }
  }
  if (flow.second.is_idle() && !stored_lines_.empty())
    flow.second = {destination_of(tile, output), stored_lines_, elements * progress_};
}

void TiledRegion::run_part(std::size_t p, const Indices& tile, std::span<const Buffer> slots,
                           std::byte* target, std::byte* scratch, Computation::Last& last,
                           Flow& flow) const {
  const plan::Part& part = region_.parts[p];
  const Meeting meeting = meet(p, tile);
  if (meeting.piece == nullptr) return;
  const Piece& piece = *meeting.piece;
  target += meeting.target;

  SmallVector<const std::byte*, 16> values;
  for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
    const Index offset = part.box.maps[plan::kFirstRead + i].at(meeting.within);
    values.push_back(slots[part.program.reads[i].slot].host() + offset);
  }
  if (const auto* const move = std::get_if<Move>(&piece.work)) {
    if (apart_ != nullptr) {
      const Rows rows = rows_in_sources(*move, *apart_, slots);
      flow.from_rows = rows.data();
      run_move(*move, values[0], target, flow);
      flow.from_rows = nullptr;
      return;
    }
    if (piece.loads.empty() || !flow.second.is_idle())
      return run_move(*move, values[0], target, flow);
    const Index bytes = product(piece.sizes) * itemsize_;
    flow.second = {values[0], piece.loads, bytes};
    flow.second.progress(kLoadLead * flow.second.pace());
    run_move(*move, values[0], target, flow);
    flow.second = {};
    return;
  }
  std::get<Computation>(piece.work).run(values, target, scratch, last, flow);
}

std::byte* TiledRegion::destination_of(const Indices& tile, std::byte* output) const {
  const AffineMap& map = region_.box.maps[plan::kDestination];
  output += map.offset;
  for (std::size_t i = 0; i < tile.size(); ++i) output += tile[i] * tile_[i] * map.strides[i];
  return output;
}

void TiledRegion::run(Range tiles, std::span<const Buffer> slots, std::byte* output,
                      std::byte* scratch, Flow& flow) const {
  Indices next = unflatten(tiles.begin, counts_);
  Shape sizes = next;
  Computation::Last last;
  Drain::Rows staged;
  const bool looks_ahead = looks_ahead_ && !flow.is_fetching();
  for (Index left = tiles.size(); left > 0; --left) {
    const Indices tile = next;
    const bool has_next = next_index(next, counts_);
    for (std::size_t i = 0; i < tile.size(); ++i)
      sizes[i] = std::min(tile_[i], region_.box.sizes[i] - tile[i] * tile_[i]);
    const Index elements = product(sizes);
    if (looks_ahead) flow.ahead = flow.second = {};
    // A thread's next share usually goes on where this one ends.
    if (looks_ahead && has_next) look_at(next, elements, slots, output, flow);
    if (!staged.left.empty()) flow.behind = Drain(staged, elements * progress_);

    std::byte* const destination = destination_of(tile, output);
    const auto place = [&](std::size_t i, Index turn) {
      if (i == legs_.size()) return destination;
      return scratch + route_.buffers[i].offset + (i == moved_legs() ? turn % 2 * route_.twin : 0);
    };
    const auto leg = [&](std::size_t i) -> const Move& {
      return std::ranges::find(legs_[i], sizes, &Leg::sizes)->move;
    };
    for (std::size_t p = 0; p < pieces_.size(); ++p)
      run_part(p, tile, slots, place(0, left), scratch + route_.scratch_bytes, last, flow);
    for (std::size_t i = 0; i < moved_legs(); ++i)
      run_move(leg(i), place(i, left), place(i + 1, left), flow);
    if (!route_.streams_staged) continue;

    flow.behind.finish();
    const Move& rows = leg(moved_legs());
    const bool hands_on = route_.continued_axis && left > 1 && next[*route_.continued_axis] > 0;
    staged = {.left = rows.offset_table,
              .from = place(moved_legs(), left),
              .to = destination,
              .bytes = rows.element,
              .takes_over = staged.heir != nullptr,
              .heir = hands_on ? place(moved_legs(), left - 1) : nullptr};
  }
  if (!staged.left.empty()) Drain(staged, 1).finish();
}

void TiledRegion::find_accesses(Range tiles, int output, std::vector<Access>& accesses) const {
  Indices tile = unflatten(tiles.begin, counts_);
  for (Index left = tiles.size(); left > 0; --left, next_index(tile, counts_)) {
    for (std::size_t p = 0; p < pieces_.size(); ++p) {
      const Meeting meeting = meet(p, tile);
      if (meeting.piece == nullptr) continue;
      const plan::Part& part = region_.parts[p];
      SmallVector<Index, 16> offsets;
      for (const AffineMap& map : part.box.maps) offsets.push_back(map.at(meeting.within));
      add_accesses(part.box, part.program, {output, part.program.written()}, meeting.piece->sizes,
                   offsets.data(), accesses);
    }
  }
}

std::string TiledRegion::describe() const {
  const char* const way = stores_ == Stores::kDirect ? ", in whole lines" : "";
  return fmt::format("{} of {}{}{}", counted(tiles_, "tile", "tiles"), to_string(tile_),
                     apart_ != nullptr ? ", joined" : "", route_.is_staged ? ", staged" : way);
}

std::string TiledRegion::describe_part(std::size_t part) const {
  const Piece& piece = largest_piece(apart_ != nullptr ? 0 : part);
  const auto* const move = std::get_if<Move>(&piece.work);
  const std::string text =
      move != nullptr ? cpu::describe(*move) : std::get<Computation>(piece.work).describe();
  return route_.is_packed
             ? text + ", then from the packing buffer, " + cpu::describe(legs_[0][0].move)
             : text;
}

}  // namespace plica::cpu
