#include "io/npy/npy.h"

#include <algorithm>
#include <cstdint>

#include "base/checked.h"
#include "base/fail.h"
#include "base/text.h"
#include "io/foreign.h"
#include "io/little_endian.h"
#include "io/stored.h"

namespace plica::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Index kLengthOffset = 8;  // After the magic and the version.
// A header of plain numbers is under 2 KB. Longer ones are read far enough to name their dtype.
constexpr Index kLongestHeader = Index{1} << 20;

std::string read_header_part(Input& input, Index count) {
  std::string bytes = input.read(count);
  check_length("header", count, std::ssize(bytes));
  return bytes;
}

}  // namespace

bool is_npy(std::string_view head) {
  return head.starts_with(kMagic) || (!head.empty() && kMagic.starts_with(head));
}

NpyHeader read_npy_header(Input& input, StatedType stated) {
  const std::string start = input.read(kLengthOffset);
  if (!is_npy(start)) fail("{}", describe_foreign(start));
  check_length("header", kLengthOffset, std::ssize(start));
  const int major = static_cast<std::uint8_t>(start[6]);
  const int minor = static_cast<std::uint8_t>(start[7]);
  if (major < 1 || major > 3 || minor != 0) {
    fail("the npy version is {}.{}, and plica reads 1.0, 2.0 and 3.0", major, minor);
  }
  const auto length =
      static_cast<Index>(little_endian(read_header_part(input, major == 1 ? 2 : 4)));
  NpyHeader header =
      parse_npy_header(read_header_part(input, std::min(length, kLongestHeader)), stated);
  if (length > kLongestHeader) {
    fail("the header has {}, beyond the limit of {}", byte_count(length),
         byte_count(kLongestHeader));
  }
  input.expect(header.description.bytes);
  return header;
}

Tensor read_npy(Input& input, StatedType stated, const Request& request) {
  const auto [description, swapped] = read_npy_header(input, stated);
  // Converting would copy every page of a mapping anyway.
  const Access access = swapped && request.access == Access::kMap ? Access::kRead : request.access;
  return tensor_in(input.take(description.bytes, request.with(access)), description, swapped,
                   access);
}

std::string npy_start(const Description& description, Order order) {
  if (!description.dtype) {
    fail<TypeError>("npy has no type for {}; save it as safetensors, or drop it",
                    in_quotes_shortened(description.type_name));
  }
  std::string text = npy_header_text(*description.dtype, order, description.shape);
  const Index begin = kLengthOffset + 2;
  text.resize(round_up(begin + std::ssize(text) + 1, kDataAlignment) - begin - 1, ' ');
  text += '\n';
  return std::string(kMagic) + '\1' + '\0' + little_endian(text.size(), 2) + text;
}

Tensor npy_data(const Tensor& tensor, Order order) {
  return order == Order::F ? tensor.transpose() : tensor;
}

void write_npy(Output& output, const Tensor& tensor, Order order) {
  const Description description = description_of(tensor.dtype(), tensor.shape());
  const std::string start = npy_start(description, order);
  output.reserve(checked_add("its size", std::ssize(start), description.bytes));
  output.write(start);
  output.write(npy_data(tensor, order));
}

}  // namespace plica::io
