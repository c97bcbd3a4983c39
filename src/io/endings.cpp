#include "io/endings.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/fail.h"
#include "base/text.h"
#include "io/chunked/formats.h"

namespace plica::io {
namespace {

// No list could hold all formats, but nearly all have a short word for an ending.
constexpr std::size_t kLongestUsualEnding = 4;
constexpr std::string_view kNoFormats = " npy tmp temp part new old bak out ";
constexpr std::string_view kLongFormats =
    " analyze arrow arrows blosc blosc2 bzip2 coreml dicom engine feather flatbuffers "
    "geojson geotiff grib1 grib2 ipynb joblib jsonl keras lance matlab mlmodel "
    "mlpackage msgpack ndjson netcdf netcdf4 nifti numpy openexr parquet pbtxt pdparams pickle "
    "proto protobuf pytorch rdata safetensor safetensors sas7bdat sqlite sqlite3 tensors tflite "
    "tfrecord tfrecords torch weights ";

// Numbers and versions, as in "step_0.5", "run.1e-3" and "model.v2", are no formats.
bool is_format(const std::string& ending) {
  const auto is_among = [&](std::string_view words) {
    return words.find(' ' + ending + ' ') != std::string_view::npos;
  };
  const bool is_word = std::ranges::all_of(ending, [](unsigned char c) { return std::isalnum(c); });
  const bool is_number =
      ending.find_first_not_of("0123456789", ending.starts_with('v') ? 1 : 0) == std::string::npos;
  if (!is_word || is_number) return false;
  return ending.size() <= kLongestUsualEnding ? !is_among(kNoFormats) : is_among(kLongFormats);
}

// In lower case, with its dot.
std::string ending_of(const std::filesystem::path& path) {
  std::string ending = path.extension();
  std::ranges::transform(ending, ending.begin(), [](unsigned char c) { return std::tolower(c); });
  return ending;
}

}  // namespace

std::string without_index_ending(const std::string& path) {
  return path.ends_with(kIndexEnding) ? path.substr(0, path.size() - kIndexEnding.size()) : path;
}

bool names_npz(const std::string& path) { return path.ends_with(".npz"); }

bool names_safetensors(const std::string& path) {
  return without_index_ending(path).ends_with(kSafetensorsEnding);
}

bool names_hdf5(const std::string& path) {
  return ending_of(path) == ".h5" || ending_of(path) == ".hdf5";
}

bool names_tiff(const std::string& path) {
  return ending_of(path) == ".tif" || ending_of(path) == ".tiff";
}

void check_ending(const std::string& path) {
  const std::filesystem::path name(path);
  const bool is_ome = names_tiff(path) && ending_of(name.stem()) == ".ome";
  if (std::error_code ignored; !name.has_extension() || names_an_archive(path) ||
                               names_zarr(path) || (names_tiff(path) && !is_ome) ||
                               std::filesystem::is_other(path, ignored)) {
    return;
  }
  if (is_ome || is_format(ending_of(name).substr(1))) {
    fail(
        "plica does not write that format ({}); end the name in .npy, .npz, .safetensors, .zarr, "
        ".h5 or .tif",
        in_quotes((is_ome ? ".ome" : "") + name.extension().string()));
  }
}

}  // namespace plica::io

bool plica::detail::names_an_archive(const std::string& path) {
  return io::names_npz(path) || io::names_safetensors(path) || io::names_hdf5(path);
}

bool plica::detail::names_zarr(const std::string& path) {
  return path.ends_with(".zarr") || path.ends_with(".zarr/") ||
         (path != kStandardStream && !names_an_archive(path) && !io::names_tiff(path) &&
          io::is_zarr(path));
}
