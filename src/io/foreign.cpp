#include "io/foreign.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace plica::io {
namespace {

struct Signature {
  std::string_view start;
  std::string_view description;
};

constexpr std::string_view kClassicNetcdf =
    "this is classic NetCDF, not NetCDF4; convert it with `nccopy -k nc4`";

constexpr Signature kSignatures[] = {
    {"version https://git-lfs", "this is a Git LFS pointer, not the data; run `git lfs pull`"},
    {"GGUF", "this is a GGUF model; find its safetensors"},
    {"\x1f\x8b", "this is compressed with gzip; run `gunzip` on it first"},
    {"\x89HDF", "this is HDF5, which must be a whole file and no pipe; save or download it"},
    {"II*", "this is TIFF, which must be a whole file and no pipe; save or download it"},
    {"CDF\x01", kClassicNetcdf},
    {"CDF\x02", kClassicNetcdf},
    {"CDF\x05", kClassicNetcdf},
    {"\x89PNG", "this is a PNG picture; decode it and write its pixels with numpy.save"},
    {"\xff\xd8\xff", "this is a JPEG picture; decode it and write its pixels with numpy.save"},
};

bool is_html(std::string_view head) {
  std::string text(head);
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text.find("<!doctype html") != std::string::npos ||
         text.find("<html") != std::string::npos;
}

}  // namespace

std::string_view describe_foreign(std::string_view head) {
  if (head.empty()) return "the file is empty; download or write it again";
  for (const Signature& signature : kSignatures) {
    if (head.starts_with(signature.start)) return signature.description;
  }
  if (head.starts_with("cnumpy") || head.starts_with("(dp0") ||
      (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5)) {
    return "this is a Python pickle, which could run code; write the array with numpy.save";
  }
  if (head.find("\"weight_map\"") != std::string_view::npos) {
    return "this is an index with something before its JSON, such as a comment; remove that";
  }
  if (is_html(head)) return "this is an HTML page, not the data; check the download's address";
  return "this is not npy, npz, safetensors, a PyTorch checkpoint, HDF5 or TIFF; for raw data, "
         "give its dtype and shape";
}

}  // namespace plica::io
