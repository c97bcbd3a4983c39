#include "picture.h"

#include <fmt/core.h>
#include <plica/detail/context.h>
#include <plica/detail/files.h>
#include <png.h>

#include <array>
#include <cmath>

#include "report.h"

namespace plica::cli {
namespace {

constexpr Index kLongestSide = 1'000'000;  // libpng's limit.
constexpr Index kMostBytes = Index{1} << 30;
constexpr std::array<png_uint_32, 4> kFormats = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB,
                                                 PNG_FORMAT_RGBA};

// As (h, w, channels). Unit axes go, if that helps.
Tensor as_pixels(const Tensor& values) {
  for (const Tensor& each : {values, values.squeeze()}) {
    const Tensor pixels = each.ndim() == 2 ? each.expand_dims({2}) : each;
    if (pixels.ndim() != 3 || pixels.size() == 0 || pixels.dim(2) > std::ssize(kFormats)) continue;
    if (std::max(pixels.dim(0), pixels.dim(1)) <= kLongestSide && pixels.size() <= kMostBytes)
      return pixels;
    throw ValueError(fmt::format("{} is too large for a picture; thin it out with --slice ::8,::8",
                                 to_string(values.shape())));
  }
  throw ValueError(fmt::format(
      "a picture is (h, w), or (h, w, c) with up to 4 channels, not {}; make it so with --slice or "
      "--permute",
      to_string(values.shape())));
}

Levels levels_of(const Tensor& values, DType dtype) {
  if (dtype == uint8 || dtype == bool_) return {0, dtype == uint8 ? 255 : 1};
  return {min(where(isfinite(values), values, INFINITY)).item<double>(),
          max(where(isfinite(values), values, -INFINITY)).item<double>()};
}

std::string encoded(const Tensor& pixels) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = pixels.dim(0);
  image.width = pixels.dim(1);
  image.format = kFormats[pixels.dim(2) - 1];
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data<std::uint8_t>(), 0,
                                nullptr) == 0)
    throw ValueError(fmt::format("libpng: {}", image.message));
  bytes.resize(size);
  return bytes;
}

}  // namespace

void write_png(const std::string& path, Tensor values, std::optional<Levels> levels) {
  const auto picture = [&] {
    const DType dtype = values.dtype();
    values = as_pixels(kind(dtype) == Kind::Complex ? abs(values) : values).astype(float64);
    const auto [black, white] = levels ? *levels : levels_of(values, dtype);
    // The cast saturates, and makes NaN black.
    return encoded(round((values - black) / (white - black) * 255).astype(uint8).cpu().copy());
  };
  detail::save_bytes(path, detail::in_context([&] { return "save " + in_quotes(path); }, picture));
}

}  // namespace plica::cli
