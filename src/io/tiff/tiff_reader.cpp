#include <algorithm>
#include <mutex>

#include "base/kinds.h"
#include "base/text.h"
#include "io/chunked/attributes.h"
#include "io/chunked/formats.h"
#include "io/chunked/travel.h"
#include "io/input.h"
#include "io/stored.h"
#include "io/tiff/description.h"
#include "io/tiff/tiff_handle.h"
#include "io/tiff/tiff_reader.h"

namespace plica::io {
namespace {

// Where all pages lie in one piece, it is read in strips of up to this size.
constexpr Index kStripOfOnePiece = Index{256} << 10;

// Tags that give the values a meaning, and do not travel.
constexpr std::pair<std::uint32_t, const char*> kNotableTags[] = {
    {33550, "ModelPixelScale"},   {33922, "ModelTiepoint"},   {34264, "ModelTransformation"},
    {34675, "InterColorProfile"}, {34735, "GeoKeyDirectory"}, {42112, "GDAL_METADATA"},
    {42113, "GDAL_NODATA"},       {50839, "IJMetadata"}};

// What the pages of one stack have in common.
struct PageKind {
  explicit PageKind(const TiffHandle& tiff)
      : width(tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH).value_or(0)),
        height(tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH).value_or(0)),
        depth(tiff.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH).value_or(1)),
        samples(tiff.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL).value_or(1)),
        bits(tiff.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE).value_or(1)),
        format(tiff.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT).value_or(SAMPLEFORMAT_UINT)),
        compression(tiff.tag<std::uint16_t>(TIFFTAG_COMPRESSION).value_or(COMPRESSION_NONE)),
        photometric(tiff.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC).value_or(PHOTOMETRIC_MINISBLACK)),
        has_planes(tiff.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE),
        is_tiled(TIFFIsTiled(tiff.get()) != 0),
        rows(is_tiled
                 ? tiff.tag<std::uint32_t>(TIFFTAG_TILELENGTH).value_or(0)
                 : std::min<Index>(tiff.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP).value_or(height),
                                   height)),
        columns(is_tiled ? tiff.tag<std::uint32_t>(TIFFTAG_TILEWIDTH).value_or(0) : width) {}
  auto operator<=>(const PageKind&) const = default;

  Index planes() const { return has_planes ? samples : 1; }
  Index in_pixel() const { return has_planes ? 1 : samples; }
  bool is_jpeg_colour() const {
    return photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && !has_planes;
  }

  // Samples of other widths are unpacked into the next wider type.
  DType dtype() const {
    const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
    if (is_unsigned && bits < 16) return bits == 1 ? bool_ : bits <= 8 ? uint8 : uint16;
    const Kind family = is_unsigned                     ? Kind::Unsigned
                        : format == SAMPLEFORMAT_INT    ? Kind::Signed
                        : format == SAMPLEFORMAT_IEEEFP ? Kind::Float
                                                        : Kind::Complex;
    for (const DType each : kDTypes) {
      if (kind(each) == family && 8 * itemsize(each) == bits && is_numpy_type(each) &&
          format != SAMPLEFORMAT_COMPLEXINT) {
        return each;
      }
    }
    fail<TypeError>("its samples have {} bits in format {}, which plica cannot hold", bits, format);
  }

  // As tifffile gives a page, with a letter for each axis.
  std::pair<Shape, std::string> shown() const {
    if (samples == 1) return {{height, width}, "YX"};
    if (has_planes) return {{samples, height, width}, "SYX"};
    return {{height, width, samples}, "YXS"};
  }

  Index width, height, depth, samples, bits;
  std::uint16_t format, compression, photometric;
  bool has_planes, is_tiled;
  Index rows, columns;  // Of a strip or a tile.
};

struct PageStack {
  PageKind kind;
  std::vector<std::uint64_t> directories = {};
  // Of the first page.
  std::string description = {};
  Details tags = {};
  Index first_strip = 0;
  bool is_swapped = false;
  bool is_subsampled = false;
  std::optional<OmeImage> image = std::nullopt;
};

PageStack stack_from(const TiffHandle& tiff, const PageKind& kind) {
  PageStack stack{kind};
  stack.description = tiff.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION).value_or("");
  stack.first_strip = static_cast<Index>(TIFFGetStrileOffset(tiff.get(), 0) & ~(3ULL << 62));
  stack.is_swapped = TIFFIsByteSwapped(tiff.get()) != 0;
  if (std::uint16_t across = 1, down = 1; kind.photometric == PHOTOMETRIC_YCBCR) {
    TIFFGetFieldDefaulted(tiff.get(), TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    stack.is_subsampled = across * down > 1;
  }
  for (const auto& [number, name] : kResolutionTags) {
    if (const float value = tiff.tag<float>(number).value_or(1); value != 1)
      stack.tags.attributes[name] = {json_text(value)};
  }
  if (!stack.tags.attributes.empty()) {
    stack.tags.attributes[kResolutionUnit] = {
        json_text(tiff.tag<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT).value_or(RESUNIT_INCH))};
  }
  for (int i = 0; i < TIFFGetTagListCount(tiff.get()); ++i) {
    for (const auto& [number, name] : kNotableTags) {
      if (TIFFGetTagListEntry(tiff.get(), i) == number) stack.tags.unread.emplace_back(name);
    }
  }
  std::uint16_t levels = 0;
  if (std::uint64_t* offsets = nullptr;
      TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &levels, &offsets) == 1 && levels > 0)
    stack.tags.unread.emplace_back("SubIFDs");
  if (tiff.tag<std::uint16_t>(TIFFTAG_ORIENTATION).value_or(1) != ORIENTATION_TOPLEFT)
    stack.tags.unread.emplace_back("Orientation");
  if (kind.photometric == PHOTOMETRIC_PALETTE) stack.tags.unread.emplace_back("ColorMap");
  if (kind.photometric == PHOTOMETRIC_MINISWHITE) stack.tags.unread.emplace_back("MinIsWhite");
  return stack;
}

// tifffile describes each array that it writes on its first page. Single pages still are one stack.
bool begins_another(const PageStack& stack, const TiffHandle& tiff) {
  const std::string text = tiff.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION).value_or("");
  if (!text.starts_with('{')) return false;
  const auto shown = stack.kind.shown();
  const auto shape_in = [&](const std::string& description) {
    return StackDescription(description, shown.first, shown.second).shape;
  };
  const std::optional<Shape> own = shape_in(text);
  return own &&
         (own != shown.first || shape_in(stack.description).value_or(shown.first) != shown.first);
}

// Moves the pages of each of OME's images into a stack of their own, in the order of its planes.
// `pages` are the directories of all pages.
void split_images(const std::vector<std::uint64_t>& pages, TiffHandle& tiff,
                  std::vector<PageStack>& stacks, std::vector<std::string>& unread) {
  const std::vector<OmeImage> images = ome_images(stacks[0].description, std::ssize(pages));
  if (images.empty()) return;
  std::map<std::uint64_t, const PageKind*> left;
  for (const PageStack& stack : stacks) {
    for (const std::uint64_t directory : stack.directories) left[directory] = &stack.kind;
  }
  std::vector<PageStack> split;
  for (const OmeImage& image : images) {
    const auto is_like_first = [&](Index page) {
      return left.contains(pages[page]) && *left[pages[page]] == *left[pages[image.pages[0]]];
    };
    if (image.pages.empty() || !std::ranges::all_of(image.pages, is_like_first)) {
      unread.emplace_back("the axes of an OME image whose planes are not all here, or not alike");
      continue;
    }
    if (TIFFSetSubDirectory(tiff.get(), pages[image.pages[0]]) != 1) tiff.check(false);
    PageStack& stack = split.emplace_back(stack_from(tiff, PageKind(tiff)));
    stack.image = image;
    // It speaks of all images, so it is no attribute of one among several.
    stack.description = images.size() == 1 ? stacks[0].description : "";
    for (const Index page : image.pages) {
      stack.directories.push_back(pages[page]);
      left.erase(pages[page]);
    }
  }
  if (images.size() > 1 && !split.empty()) unread.emplace_back("the OME-XML of its images");
  for (PageStack& stack : stacks) {
    std::erase_if(stack.directories, [&](std::uint64_t page) { return !left.contains(page); });
    if (!stack.directories.empty()) split.push_back(std::move(stack));
  }
  stacks = std::move(split);
}

// Thumbnails and the levels of a pyramid are left out, unless the file begins with one.
std::vector<PageStack> stacks_in(const File& file, std::vector<std::string>& unread) {
  TiffHandle tiff(file, "rm");
  std::vector<PageStack> stacks;
  std::map<PageKind, std::size_t> places;
  std::vector<std::uint64_t> pages;
  for (Index page = 0;; ++page) {
    pages.push_back(TIFFCurrentDirOffset(tiff.get()));
    if (page == kMostMembers) fail("it has more than {} pages, the limit", kMostMembers);
    const PageKind kind(tiff);
    const auto role = tiff.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE).value_or(0);
    if ((role & FILETYPE_REDUCEDIMAGE) != 0 && page > 0 && !places.contains(kind)) {
      unread = {"the pages of reduced size"};
    } else {
      const auto [place, is_new] = places.try_emplace(kind, stacks.size());
      if (is_new || begins_another(stacks[place->second], tiff)) {
        place->second = stacks.size();
        stacks.push_back(stack_from(tiff, kind));
      }
      stacks[place->second].directories.push_back(pages.back());
    }
    if (TIFFLastDirectory(tiff.get()) != 0) break;
    in_context([&] { return fmt::format("page {}", page + 1); },
               [&] {
                 if (TIFFReadDirectory(tiff.get()) != 1) tiff.check(false);
               });
    tiff.forgive();
  }
  split_images(pages, tiff, stacks, unread);
  return stacks;
}

// The samples of each row begin on a byte, with the highest bit first.
void unpack_samples(std::span<const std::byte> packed, Index in_row, Index bits, std::byte* into) {
  const Index row_bytes = ceil_div(in_row * bits, 8);
  for (Index row = 0; row < std::ssize(packed); row += row_bytes) {
    std::uint32_t held = 0;
    for (Index i = 0, at = row, count = 0; i < in_row; ++i, count -= bits) {
      for (; count < bits; count += 8)
        held = held << 8 | std::to_integer<std::uint32_t>(packed[at++]);
      const std::uint32_t sample = held >> (count - bits) & ((1U << bits) - 1);
      *into++ = static_cast<std::byte>(sample);
      if (bits > 8) *into++ = static_cast<std::byte>(sample >> 8);
    }
  }
}

// Its own axes are the pages, planes, rows, columns and samples of a pixel.
class TiffArray final : public StoredArray {
 public:
  TiffArray(std::shared_ptr<const OpenedFile> file, const std::string& name, PageStack stack,
            Index pages)
      : StoredArray(place_of_member(file->path(), name), stack.kind.dtype(),
                    {pages, stack.kind.planes(), stack.kind.height, stack.kind.width,
                     stack.kind.in_pixel()},
                    {1, 1, stack.kind.rows, stack.kind.columns, stack.kind.in_pixel()}),
        file_(std::move(file)),
        stack_(std::move(stack)) {}

  void check_unchanged() const override { file_->check_unchanged(); }

 private:
  std::string chunk_name(const Indices& place) const override {
    return fmt::format("page {}, {} {}", place[0], stack_.kind.is_tiled ? "tile" : "strip",
                       number_of(place));
  }
  Index number_of(const Indices& place) const {
    return (place[1] * grid[2] + place[2]) * grid[3] + place[3];
  }

  bool read_chunk(const Indices& place, std::span<std::byte> into) const override {
    const PageKind& kind = stack_.kind;
    const Index rows =
        kind.is_tiled ? kind.rows : std::min(kind.rows, kind.height - place[2] * kind.rows);
    const Index in_row = kind.columns * kind.in_pixel();
    if (shape[0] > std::ssize(stack_.directories)) {
      const Index row = (place[0] * shape[1] + place[1]) * kind.height + place[2] * kind.rows;
      file_->read(stack_.first_strip + row * in_row * itemsize, rows * in_row * itemsize,
                  into.data());
      return stack_.is_swapped;
    }
    std::unique_ptr<TiffHandle> tiff = handle_at(stack_.directories[place[0]]);
    std::vector<std::byte> packed(kind.bits % 8 != 0 ? rows * ceil_div(in_row * kind.bits, 8) : 0);
    const std::span<std::byte> to = packed.empty() ? into.first(rows * in_row * itemsize) : packed;
    const auto number = static_cast<std::uint32_t>(number_of(place));
    // Sparse files have nothing for the tiles that are all zero.
    if (TIFFGetStrileByteCount(tiff->get(), number) == 0 &&
        TIFFGetStrileOffset(tiff->get(), number) == 0 && kind.is_tiled) {
      tiff->check();
      std::ranges::fill(to, std::byte{0});
    } else {
      const auto read = kind.is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
      tiff->check(read(tiff->get(), number, to.data(), std::ssize(to)) == std::ssize(to));
    }
    if (!packed.empty()) unpack_samples(packed, in_row, kind.bits, into.data());
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(tiff));
    return false;
  }

  std::unique_ptr<TiffHandle> handle_at(std::uint64_t directory) const {
    std::unique_ptr<TiffHandle> tiff;
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
      tiff = std::move(idle_.back());
      idle_.pop_back();
    }
    if (!tiff) tiff = std::make_unique<TiffHandle>(*file_, "rm");
    if (TIFFCurrentDirOffset(tiff->get()) != directory &&
        TIFFSetSubDirectory(tiff->get(), directory) != 1)
      tiff->check(false);
    tiff->forgive();
    if (stack_.kind.is_jpeg_colour()) tiff->set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    return tiff;
  }

  std::shared_ptr<const OpenedFile> file_;
  PageStack stack_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<TiffHandle>> idle_;
};

std::string codec_of(const PageStack& stack) {
  const PageKind& kind = stack.kind;
  const TIFFCodec* const codec = TIFFFindCODEC(kind.compression);
  const std::string name = codec != nullptr ? codec->name : "unknown";
  if (TIFFIsCODECConfigured(kind.compression) == 0) {
    fail<TypeError>("it uses compression {} ({}), which plica lacks; write it again without",
                    kind.compression, name);
  }
  if (kind.depth != 1 || (stack.is_subsampled && !kind.is_jpeg_colour())) {
    fail<TypeError>("its pages have {}, which plica cannot read; write it again without",
                    kind.depth != 1 ? "depth" : "subsampled colours");
  }
  return name;
}

std::shared_ptr<const StoredArray> array_of(const std::shared_ptr<const OpenedFile>& file,
                                            const std::string& name, PageStack stack) {
  const PageKind kind = stack.kind;
  const std::string codec = codec_of(stack);
  auto [shape, letters] = kind.shown();
  StackDescription said(stack.description, shape, letters, stack.image ? &*stack.image : nullptr);
  const Index in_page = description_of(kind.dtype(), shape).bytes;
  const Index stated = said.shape ? description_of(kind.dtype(), *said.shape).bytes : 0;
  Index pages = std::ssize(stack.directories);
  if (said.may_be_one_piece && in_page > 0 && stated > pages * in_page) {
    if (pages > 1 || kind.compression != COMPRESSION_NONE || kind.is_tiled || kind.bits % 8 != 0)
      fail("it is damaged: it should have {} pages, and has {}", stated / in_page, pages);
    check_length("data", stated, file->opened_size() - stack.first_strip);
    pages = stated / in_page;
    stack.kind.rows = std::clamp<Index>(kStripOfOnePiece / (in_page / kind.height), 1, kind.height);
  }
  Details details = std::move(said.details);
  details.attributes.merge(stack.tags.attributes);
  details.unread = stack.tags.unread;
  set_aside_broken_text(details);
  if (kind.compression != COMPRESSION_NONE) details.codecs = {codec};
  details.chunks = {stack.kind.rows, kind.columns};
  const auto array = std::make_shared<TiffArray>(file, name, std::move(stack), pages);
  if (said.shape && stated == pages * in_page) {
    shape = *said.shape;
  } else {
    if (pages > 1) shape.insert(shape.begin(), pages);
    details.axes.clear();
  }
  array->layout = Layout(shape);
  array->details = std::move(details);
  return array;
}

}  // namespace

Archive read_tiff(const std::shared_ptr<const OpenedFile>& file, const Request& request) {
  Origin origin{{file}};
  std::vector<PageStack> stacks = stacks_in(*file, origin.unread);
  origin.is_one_array = stacks.size() == 1;
  Archive archive = Stored::empty_archive("tiff", std::move(origin));
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    const std::string name = stacks.size() == 1 ? "" : std::to_string(i);
    archive.set(name, chunked_member(place_of_member(file->path(), name), request,
                                     [&] { return array_of(file, name, std::move(stacks[i])); }));
  }
  return archive;
}

std::shared_ptr<const StoredArray> only_stack_in(const std::shared_ptr<const OpenedFile>& file) {
  std::vector<std::string> unread;
  std::vector<PageStack> stacks = stacks_in(*file, unread);
  if (stacks.size() > 1) fail("it has pages of {} kinds, so it is no slice", stacks.size());
  // A slice may have kept the description of the stack that it was cut from.
  PageStack& stack = stacks[0];
  const Index page = description_of(stack.kind.dtype(), stack.kind.shown().first).bytes;
  if (stack.directories.size() == 1 && stack.description.starts_with("ImageJ=") &&
      (stack.kind.compression != COMPRESSION_NONE ||
       (file->opened_size() - stack.first_strip) / 2 < page)) {
    stack.description.clear();
  }
  return array_of(file, "", std::move(stack));
}

}  // namespace plica::io
