#include "io/npy.h"

#include <plica/builders.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "io/npy_header.h"
#include "tensor/byte_order.h"
#include "tensor/source.h"

namespace plica::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Index kLengthOffset = 8;  // After the magic and the version.
constexpr Index kDataAlignment = 64;
// A header of plain numbers is under 2 KB. Longer ones are read far enough to name their dtype.
constexpr Index kLongestHeader = Index{1} << 20;

void check_length(const InputFile& file, Index offset, Index bytes, const char* part) {
  if (file.size() - offset < bytes) {
    fail(
        "the file is truncated: its {} needs {} bytes, but {} are there; download or write it "
        "again",
        part, bytes, file.size() - offset);
  }
}

// The range of the file that holds the header's text.
Range locate_header(const InputFile& file) {
  check_length(file, 0, kLengthOffset, "header");
  const std::string start = file.read_some(0, kLengthOffset + 4);
  const auto byte = [&](Index at) { return Index{static_cast<std::uint8_t>(start[at])}; };
  if (byte(6) < 1 || byte(6) > 3 || byte(7) != 0) {
    fail("the npy version is {}.{}, and plica reads 1.0, 2.0 and 3.0", byte(6), byte(7));
  }
  const Index begin = kLengthOffset + (byte(6) == 1 ? 2 : 4);
  check_length(file, 0, begin, "header");
  Index length = 0;
  for (Index at = begin; at-- > kLengthOffset;) length = length << 8 | byte(at);
  check_length(file, begin, length, "header");
  return {begin, begin + length};
}

bool has_odd_bools(const Tensor& bytes) {
  const auto* const first = bytes.data<std::uint8_t>();
  return std::accumulate(first, first + bytes.size(), std::uint8_t{0},
                         std::bit_or<std::uint8_t>()) > 1;
}

// The flat values that `bytes` stand for. Any conversion is pending.
Tensor values_of(const Tensor& bytes, const NpyHeader& header) {
  if (header.dtype == bool_ && has_odd_bools(bytes)) return bytes.astype(bool_);
  const Tensor values = bytes.reshape({-1, itemsize(header.dtype)}).bitcast(header.dtype);
  return header.swapped ? with_bytes_swapped(values) : values;
}

}  // namespace

bool is_npy(std::string_view head) {
  return head.starts_with(kMagic) || (!head.empty() && kMagic.starts_with(head));
}

Tensor read_npy(const InputFile& file, const LoadOptions& options) {
  const Range text = locate_header(file);
  const NpyHeader header = parse_npy_header(
      file.read_some(text.begin, std::min(text.size(), kLongestHeader)), options.dtype);
  const Index count =
      checked_mul("its shape", checked_numel("its shape", header.shape), itemsize(header.dtype));
  check_length(file, text.end, count, "data");

  Tensor bytes;
  if (options.mmap) {
    const std::shared_ptr<void> mapping = file.map();
    bytes = from_memory(static_cast<const char*>(mapping.get()) + text.end, uint8, {count}, {},
                        mapping);
  } else {
    bytes = empty({count}, uint8);
    file.read(text.end, count, bytes.mutable_data<std::uint8_t>());
  }
  Tensor values = values_of(bytes, header);
  if (!options.mmap) values = values.contiguous();
  Operand stored = Internals::operand("load", values);
  stored.layout = Layout(header.shape, header.order);
  return Internals::tensor(std::move(stored), options.mmap);
}

void write_npy(OutputFile& file, const Tensor& tensor, Order order) {
  std::string text = npy_header_text(tensor.dtype(), order, tensor.shape());
  const Index begin = kLengthOffset + 2;
  text.resize(round_up(begin + std::ssize(text) + 1, kDataAlignment) - begin - 1, ' ');
  text += '\n';
  const std::string head = std::string(kMagic) + '\1' + '\0' +
                           static_cast<char>(text.size() & 0xFF) +
                           static_cast<char>(text.size() >> 8) + text;

  Tensor values = (order == Order::F ? tensor.transpose() : tensor).cpu();
  if (!values.is_row_major_contiguous()) values = values.copy();
  const SharedMemory memory = values.share();
  file.write(head.data(), std::ssize(head));
  file.write(memory.data, values.size() * itemsize(values.dtype()));
}

}  // namespace plica::io
