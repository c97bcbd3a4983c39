#include "io/chunked/stored_array.h"

#include <algorithm>
#include <cstring>
#include <exception>

#include "base/text.h"
#include "graph/source.h"
#include "io/stored.h"
#include "ops/builders.h"
#include "runtime/chunks/chunked_file.h"

namespace plica::io {
namespace {

// Loading reports progress after about this many bytes.
constexpr Index kLoadedAtOnce = Index{128} << 20;

Shape valid_chunks(const Shape& shape, const Shape& chunk, DType dtype) {
  description_of(dtype, shape);
  if (chunk.size() != shape.size() || std::ranges::any_of(chunk, [](Index n) { return n < 1; }))
    fail("it is damaged: the shape is {}, and the chunks {}", to_string(shape), to_string(chunk));
  if (const Index bytes = description_of(dtype, chunk).bytes; bytes > kLargestChunk) {
    fail("its chunks of {} have {}, beyond the limit of {}", to_string(chunk), byte_count(bytes),
         byte_count(kLargestChunk));
  }
  return chunk;
}

void swap_bytes(std::span<std::byte> elements, DType dtype) {
  const auto swap_each = [&](auto width) {
    for (std::size_t at = 0; at < elements.size(); at += width)
      std::reverse(&elements[at], &elements[at] + width);
  };
  const int width = itemsize(real_type(dtype));
  if (width == 2) swap_each(std::integral_constant<std::size_t, 2>());
  if (width == 4) swap_each(std::integral_constant<std::size_t, 4>());
  if (width == 8) swap_each(std::integral_constant<std::size_t, 8>());
}

// In slabs of whole chunks, so that each is decoded once.
void read_all(const ChunkedFile& file, std::byte* into, const Progress& progress) {
  const ChunkedArray& array = *file.array();
  const Index total = product(array.shape) * array.itemsize;
  if (total == 0) return;
  std::vector<Spacing> spacings;
  for (std::size_t i = 0; i < array.shape.size(); ++i) {
    const Index stride = product(array.shape, i + 1) * array.itemsize;
    spacings.push_back({array.shape[i], stride, stride});
  }
  spacings.push_back({array.itemsize, 1, 1});
  const std::size_t axis = std::ranges::max_element(array.grid) - array.grid.begin();
  const auto [size, stride, pitch] = spacings[axis];
  const Index each = total / size;
  const Index slab =
      round_up(ceil_div(kLoadedAtOnce, each), array.shape.empty() ? size : array.chunk[axis]);
  for (Index begin = 0; begin < size; begin += slab) {
    spacings[axis].count = std::min(slab, size - begin);
    file.gather(begin * stride, spacings, into + begin * pitch);
    if (progress && slab < size) progress((begin + spacings[axis].count) * each, total);
  }
  file.check_unchanged();
}

class ChunkedMember final : public Stored {
 public:
  ChunkedMember(std::shared_ptr<const StoredArray> array, std::exception_ptr error, Request request)
      : array_(std::move(array)), error_(std::move(error)), request_(std::move(request)) {}

  Description describe() const override {
    return description_of(array().dtype, array().layout.shape());
  }
  Details details() const override { return array_ ? array_->details : Details(); }
  Tensor load() const override { return read(request_.access == Access::kOpen); }
  Tensor stream() const override { return read(true); }
  void add_files(std::set<FileIdentity>& /*files*/) const override {}

 private:
  const StoredArray& array() const {
    if (error_) std::rethrow_exception(error_);
    return *array_;
  }

  Tensor read(bool opens) const {
    const Index size = describe().bytes;
    const auto file = std::make_shared<const ChunkedFile>(array_);
    const Tensor bytes =
        opens ? opened_bytes(file, {0, size})
              : filled_bytes(size, [&](std::byte* to) { read_all(*file, to, request_.progress); });
    Operand values = Internals::operand(request_.operation(), bytes);
    values.dtype = array_->dtype;
    values.layout = opens ? array_->opened_layout() : array_->layout;
    return Internals::tensor(std::move(values), opens);
  }

  std::shared_ptr<const StoredArray> array_;
  std::exception_ptr error_;
  Request request_;
};

}  // namespace

StoredArray::StoredArray(std::string place, DType type, const Shape& sizes,
                         const Shape& chunk_sizes)
    : ChunkedArray(sizes, valid_chunks(sizes, chunk_sizes, type), plica::itemsize(type)),
      dtype(type),
      layout(sizes),
      place_(std::move(place)) {}

void StoredArray::decode(const Indices& place, std::byte* into) const {
  const std::span bytes(into, chunk_bytes());
  const bool is_swapped =
      in_context([&] { return fmt::format("reading {}, {}", place_, chunk_name(place)); },
                 [&] {
                   try {
                     return read_chunk(place, bytes);
                   } catch (const Error&) {
                     check_unchanged();
                     throw;
                   }
                 });
  if (is_swapped) swap_bytes(bytes, dtype);
  if (dtype != bool_) return;
  for (std::byte& each : bytes) each = std::byte{each != std::byte{0}};
}

Layout StoredArray::opened_layout() const {
  const Shape sizes = layout.shape();
  Strides strides = layout.top().strides();
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 1) strides[i] = checked_add("its size", layout.numel(), Index{1} + i);
  }
  return {sizes, strides};
}

std::string StoredArray::chunk_name(const Indices& place) const {
  return "chunk " + to_string(place);
}

std::string place_of_member(const std::string& path, const std::string& name) {
  return in_quotes(path) + (name.empty() ? "" : ", member " + in_quotes_shortened(name));
}

Member chunked_member(const std::string& place, const Request& request,
                      const std::function<std::shared_ptr<const StoredArray>()>& make) {
  std::shared_ptr<const StoredArray> array;
  std::exception_ptr error;
  try {
    array = in_context([&] { return fmt::format("{} {}", request.operation(), place); }, make);
  } catch (const Error&) {
    error = std::current_exception();
  }
  return Stored::member(std::make_shared<ChunkedMember>(std::move(array), error, request));
}

void fill_with(std::span<std::byte> into, std::span<const std::byte> element) {
  std::ranges::copy(element, into.begin());
  for (std::size_t done = element.size(); done < into.size(); done *= 2)
    std::memcpy(&into[done], into.data(), std::min(done, into.size() - done));
}

}  // namespace plica::io
