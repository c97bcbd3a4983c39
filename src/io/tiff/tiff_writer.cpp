#include <cmath>
#include <limits>

#include "base/kinds.h"
#include "base/shapes.h"
#include "base/text.h"
#include "io/chunked/attributes.h"
#include "io/chunked/encoding.h"
#include "io/chunked/formats.h"
#include "io/saving.h"
#include "io/tiff/description.h"
#include "io/tiff/tiff_handle.h"

namespace plica::io {
namespace {

constexpr Index kWrittenStrip = Index{256} << 10;
// For its tags, and those of its strips.
constexpr Index kRoomInPage = 512;

std::optional<Codec> tiff_codec(const SaveOptions& options) {
  std::optional<Codec> codec = chosen_codec(options.compress, "TIFF", "zlib", " zlib gzip zstd ");
  if (codec && codec->kind == Codec::Kind::kGzip) codec->kind = Codec::Kind::kZlib;
  return codec;
}

// As in tifffile, a last axis of 3 or 4 holds colours.
struct Pages {
  explicit Pages(const Description& array) {
    Shape shape = array.shape;
    const DType dtype = array.dtype.value_or(float8_e5m2);
    if (!is_numpy_type(dtype) || dtype == bool_ || array.bytes == 0) {
      fail<TypeError>("plica writes no {} as TIFF; cast it, or save as Zarr",
                      array.bytes == 0 ? "empty array" : array.type_name);
    }
    while (shape.size() < 2) shape.insert(shape.begin(), 1);
    is_colour = shape.size() > 2 && (shape.back() == 3 || shape.back() == 4) &&
                kind(dtype) != Kind::Complex;
    if (!is_colour) shape.push_back(1);
    samples = shape.back();
    width = shape[shape.size() - 2];
    height = shape[shape.size() - 3];
    count = product(shape, 0, shape.size() - 3);
    row_bytes = width * samples * itemsize(dtype);
    rows = std::clamp<Index>(kWrittenStrip / row_bytes, 1, height);
    if (height > std::numeric_limits<std::uint32_t>::max() || row_bytes >= kLargestChunk ||
        count > kMostMembers) {
      fail("{} would be {} pages of {} by {}, beyond TIFF's limits; reshape it, or save as Zarr",
           to_string(array.shape), count, height, width);
    }
  }

  bool is_colour;
  Index count, height, width, samples, row_bytes;
  Index rows;  // Of a strip.
};

void begin_page(TiffHandle& tiff, const Pages& pages, DType dtype,
                const std::optional<Codec>& codec) {
  constexpr int kFormats[] = {0, SAMPLEFORMAT_INT, SAMPLEFORMAT_UINT, SAMPLEFORMAT_IEEEFP,
                              SAMPLEFORMAT_COMPLEXIEEEFP};  // In the order of `Kind`.
  tiff.set(TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(pages.width));
  tiff.set(TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(pages.height));
  tiff.set(TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(pages.rows));
  tiff.set(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(pages.samples));
  tiff.set(TIFFTAG_BITSPERSAMPLE, 8 * itemsize(dtype));
  tiff.set(TIFFTAG_SAMPLEFORMAT, kFormats[static_cast<int>(kind(dtype))]);
  tiff.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  tiff.set(TIFFTAG_PHOTOMETRIC, pages.is_colour ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  tiff.set(TIFFTAG_COMPRESSION, !codec                              ? COMPRESSION_NONE
                                : codec->kind == Codec::Kind::kZstd ? COMPRESSION_ZSTD
                                                                    : COMPRESSION_ADOBE_DEFLATE);
  if (const std::uint16_t alpha = EXTRASAMPLE_UNASSALPHA; pages.samples == 4)
    tiff.check(TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, 1, &alpha) == 1);
}

// Takes the attributes that have tags of their own.
std::map<std::uint32_t, double> resolution_in(Details& details) {
  Attributes& attributes = details.attributes;
  std::map<std::uint32_t, double> tags;
  // They would be wrong for other axes than a picture's.
  const std::string letters = joined(details.axes, "", std::identity());
  if (!letters.empty() && !letters.ends_with("YX") && !letters.ends_with("YXS")) return tags;
  const auto take = [&](std::uint32_t number, const char* name, double most) {
    const Json value = attributes.contains(name) ? parse_json(attributes[name].json, name) : Json();
    if (!value.is_number() || !std::isfinite(value.get<double>()) || value <= 0 || value > most)
      return;
    tags[number] = value.get<double>();
    attributes.erase(name);
  };
  for (const auto& [number, name] : kResolutionTags) take(number, name, 1e9);
  if (!tags.empty()) take(TIFFTAG_RESOLUTIONUNIT, kResolutionUnit, RESUNIT_CENTIMETER);
  return tags;
}

}  // namespace

void check_tiff(const std::string& /*path*/, const Archive& archive, const SaveOptions& options) {
  tiff_codec(options);
  const Pages pages(archive.member("").describe());
}

SavedFiles write_tiff(const std::string& path, const Archive& archive, const SaveOptions& options) {
  const std::optional<Codec> codec = tiff_codec(options);
  const Description array = archive.member("").describe();
  const Pages pages(array);
  Saving saving(path, options, array.bytes);
  saving.losses.compare(archive, {});
  auto begun = saving.begin(archive, "", [](Details& details) {
    keep_json(details.attributes);
    details = {.axes = details.axes, .attributes = details.attributes};
  });
  const Tensor& values = begun.first;
  const std::map<std::uint32_t, double> resolution = resolution_in(begun.second);
  const std::string description =
      description_for(array.shape, values.dtype(), pages.is_colour, begun.second);

  const Index strips = ceil_div(pages.height, pages.rows);
  const Index most =
      array.bytes + array.bytes / 128 + pages.count * kRoomInPage + std::ssize(description);
  OutputFile output(path);
  TiffHandle tiff(output.file(), most <= std::numeric_limits<std::uint32_t>::max() ? "w" : "w8");
  const auto put = [&](Index number, std::string_view bytes) {
    if (number % strips == 0) {
      begin_page(tiff, pages, values.dtype(), codec);
      if (number == 0) tiff.set(TIFFTAG_IMAGEDESCRIPTION, description.c_str());
      for (const auto& [tag, value] : resolution)
        tag == TIFFTAG_RESOLUTIONUNIT ? tiff.set(tag, static_cast<int>(value))
                                      : tiff.set(tag, value);
    }
    tiff.check(TIFFWriteRawStrip(tiff.get(), number % strips, const_cast<char*>(bytes.data()),
                                 std::ssize(bytes)) == std::ssize(bytes));
    if ((number + 1) % strips == 0) tiff.check(TIFFWriteDirectory(tiff.get()) == 1);
  };
  encode_pieces(values, saving.workspace,
                {codec ? Codecs{*codec} : Codecs(), pages.rows * pages.row_bytes,
                 pages.height * pages.row_bytes, false, put});
  return saving.commit(path, output);
}

}  // namespace plica::io
