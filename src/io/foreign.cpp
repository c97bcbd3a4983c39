#include "io/foreign.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace plica::io {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  std::string_view description;
};

constexpr std::string_view kZip =
    "this is a zip archive, such as .npz or a PyTorch checkpoint; unzip it and load a .npy member";

constexpr Signature kSignatures[] = {
    {"version https://git-lfs", "this is a Git LFS pointer, not the data; run `git lfs pull`"},
    {"PK\x03\x04", kZip},
    {"PK\x05\x06", kZip},
    {"\x1f\x8b", "this is compressed with gzip; run `gunzip` on it first"},
    {"\x89HDF", "this is an HDF5 file; export the dataset with numpy.save"},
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
  // The header's length takes eight bytes, of which the upper four are 0.
  if (head.size() > 8 && head.substr(4, 5) == "\0\0\0\0{"sv) {
    return "this is a safetensors file, and plica reads .npy; export the tensor with numpy.save";
  }
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) {
    return "this is a Python pickle, which could run code; write the array with numpy.save";
  }
  if (is_html(head)) return "this is an HTML page, not the data; check the download's address";
  return "this is not a .npy file: it does not start with \\x93NUMPY";
}

}  // namespace plica::io
