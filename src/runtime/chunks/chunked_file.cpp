#include "runtime/chunks/chunked_file.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/host_memory.h"
#include "runtime/threads.h"

namespace plica {
namespace {

// These bound the memory of the lists that one read makes.
constexpr std::size_t kMostBoxes = 4096;
constexpr std::size_t kMostMeetings = 16384;
// Decoding a chunk more often than this takes longer than a detour through a temporary file.
constexpr double kMostDecodings = 2.5;

template <Index kBytes>
void copy_runs(const std::byte* from, std::byte* to, Spacing line, Index run) {
  for (Index i = 0; i < line.count; ++i)
    std::memcpy(to + i * line.pitch, from + i * line.stride, kBytes > 0 ? kBytes : run);
}

void copy_spaced(const std::byte* from, std::byte* to, std::span<const Spacing> spacings,
                 Index run) {
  const Spacing outer = spacings.empty() ? Spacing{1, 0, 0} : spacings[0];
  if (spacings.size() > 1) {
    for (Index i = 0; i < outer.count; ++i)
      copy_spaced(from + i * outer.stride, to + i * outer.pitch, spacings.subspan(1), run);
    return;
  }
  (run == 1   ? copy_runs<1>
   : run == 2 ? copy_runs<2>
   : run == 4 ? copy_runs<4>
   : run == 8 ? copy_runs<8>
              : copy_runs<0>)(from, to, outer, run);
}

// The places on one axis of the chunks that hold any of those indices.
std::vector<Index> places_on_axis(Index origin, Spacing spacing, Index chunk) {
  std::vector<Index> places;
  for (Index i = 0; i < spacing.count;) {
    places.push_back((origin + i * spacing.stride) / chunk);
    i = ceil_div((places.back() + 1) * chunk - origin, spacing.stride);
  }
  return places;
}

}  // namespace

// The part of a box that lies in one chunk: runs of bytes, with strides within the chunk.
struct ChunkedFile::Piece {
  Range from;
  Index to;
  Index run = 1;
  std::vector<Spacing> spacings = {};
};

ChunkedFile::ChunkedFile(std::shared_ptr<const ChunkedArray> array,
                         std::shared_ptr<ChunkCache> cache)
    : File(-1),
      array_(std::move(array)),
      cache_(std::move(cache)),
      shape_(array_->shape),
      chunk_(array_->chunk) {
  shape_.push_back(array_->itemsize);
  chunk_.push_back(array_->itemsize);
}

Index ChunkedFile::read_up_to(Index offset, Index count, void* into) const {
  count = std::clamp<Index>(product(array_->shape) * array_->itemsize - offset, 0, count);
  if (count > 0) gather(offset, {{count, 1, 1}}, static_cast<std::byte*>(into));
  return count;
}

void ChunkedFile::gather(Index first, const std::vector<Spacing>& spacings, std::byte* into) const {
  std::vector<SpacedBox> boxes;
  for_each_box(shape_, first, spacings, [&](SpacedBox box) {
    boxes.push_back(std::move(box));
    if (boxes.size() == kMostBoxes) gather_boxes(std::exchange(boxes, {}), into);
  });
  gather_boxes(boxes, into);
}

void ChunkedFile::gather_boxes(const std::vector<SpacedBox>& boxes, std::byte* into) const {
  std::map<std::vector<Index>, std::vector<const SpacedBox*>> meetings;
  std::size_t count = 0;
  const auto copy_all = [&] {
    const std::vector chunks(meetings.begin(), meetings.end());
    parallel_for(std::ssize(chunks), [&](Index i) {
      const Indices place(chunks[i].first);
      std::vector<Piece> pieces;
      for (const SpacedBox* const box : chunks[i].second) pieces.push_back(piece_of(*box, place));
      copy_from(place, pieces, into);
    });
    meetings.clear();
    count = 0;
  };
  const std::size_t rank = array_->shape.size();
  for (const SpacedBox& box : boxes) {
    std::vector<std::vector<Index>> places;
    Shape counts;
    for (std::size_t i = 0; i < rank; ++i) {
      places.push_back(places_on_axis(box.origin[i], box.axes[i], chunk_[i]));
      counts.push_back(std::ssize(places[i]));
    }
    Indices index(rank, 0);
    do {
      std::vector<Index> place(rank);
      for (std::size_t i = 0; i < rank; ++i) place[i] = places[i][index[i]];
      meetings[std::move(place)].push_back(&box);
      if (++count == kMostMeetings) copy_all();
    } while (next_index(index, counts));
  }
  copy_all();
}

ChunkedFile::Piece ChunkedFile::piece_of(const SpacedBox& box, const Indices& place) const {
  Piece piece{{0, 1}, box.to};
  Index stride = 1;
  for (std::size_t i = shape_.size(); i-- > 0; stride *= chunk_[i]) {
    const Spacing axis = box.axes[i];
    const Index origin = box.origin[i] - (i < place.size() ? place[i] * chunk_[i] : 0);
    const Index begin = std::max<Index>(ceil_div(-origin, axis.stride), 0);
    const Index count = std::min(ceil_div(chunk_[i] - origin, axis.stride), axis.count) - begin;
    piece.from.begin += (origin + begin * axis.stride) * stride;
    piece.from.end += (origin + (begin + count - 1) * axis.stride) * stride;
    piece.to += begin * axis.pitch;
    if (count == 1) continue;
    if (piece.spacings.empty() && axis.stride * stride == piece.run && axis.pitch == piece.run) {
      piece.run *= count;
    } else {
      piece.spacings.insert(piece.spacings.begin(), {count, axis.stride * stride, axis.pitch});
    }
  }
  return piece;
}

void ChunkedFile::copy_from(const Indices& place, const std::vector<Piece>& pieces,
                            std::byte* into) const {
  const Index whole = array_->chunk_bytes();
  if (pieces.size() == 1 && pieces[0].run == whole)
    return array_->decode(place, into + pieces[0].to);
  Range wanted = pieces[0].from;
  Index copied = 0;
  for (const Piece& piece : pieces) {
    wanted = {std::min(wanted.begin, piece.from.begin), std::max(wanted.end, piece.from.end)};
    Index bytes = piece.run;
    for (const Spacing& spacing : piece.spacings) bytes *= spacing.count;
    copied += bytes;
  }
  Buffer bytes;
  if (cache_ && copied < whole) {
    bytes = cache_->get(*array_, place, wanted);
  } else {
    bytes = allocate_host(whole);
    array_->decode(place, bytes.host());
    bytes.offset += wanted.begin;
  }
  for (const Piece& piece : pieces) {
    copy_spaced(bytes.host() + (piece.from.begin - wanted.begin), into + piece.to, piece.spacings,
                piece.run);
  }
}

// As if the box began where a chunk does.
double ChunkedFile::decoded_for(const Shape& sizes, const Strides& strides) const {
  const Strides own = gapless_strides<Index>(shape_, Order::C);
  std::vector<double> spans(shape_.size(), 1);
  std::vector<double> counts = spans;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 1 || strides[i] == 0) continue;
    std::size_t axis = 0;
    while (own[axis] > std::abs(strides[i])) ++axis;
    const Index step = std::abs(strides[i]) / own[axis];
    spans[axis] += static_cast<double>(sizes[i] - 1) * static_cast<double>(step);
    counts[axis] *= static_cast<double>(sizes[i]);
  }
  auto bytes = static_cast<double>(array_->chunk_bytes());
  for (std::size_t axis = shape_.size(); axis-- > 0;) {
    const auto size = static_cast<double>(shape_[axis]);
    if (const double rows = std::ceil(spans[axis] / size); axis > 0) {
      spans[axis - 1] += rows - 1;
      counts[axis - 1] *= rows;
    }
    bytes *= std::min(counts[axis],
                      std::ceil(std::min(spans[axis], size) / static_cast<double>(chunk_[axis])));
  }
  return bytes;
}

void ChunkedFile::expect_blocks(const Shape& sizes, const Strides& strides,
                                const Shape& block) const {
  Shape within = block;
  double blocks = 1;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    within[i] = std::min(block[i], sizes[i]);
    blocks *= static_cast<double>(sizes[i]) / static_cast<double>(within[i]);
  }
  const double each = decoded_for(within, strides);
  if (cache_ && each > static_cast<double>(cache_->capacity()) &&
      each * blocks > kMostDecodings * decoded_for(sizes, strides)) {
    cache_->spill_at_once(*array_);
  }
}

}  // namespace plica
