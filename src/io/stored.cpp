#include "io/stored.h"

#include <plica/builders.h>
#include <plica/reductions.h>

#include <algorithm>

#include "base/shapes.h"
#include "base/text.h"

namespace plica::io {
namespace {

// Converting in parts needs memory for just one.
constexpr Index kConvertedAtOnce = Index{1} << 20;

Tensor converted(const Tensor& bytes, DType dtype, bool swapped) {
  if (dtype == bool_) return bytes.astype(bool_);
  const Tensor values = bytes.reshape({-1, itemsize(dtype)}).bitcast(dtype);
  return swapped ? byteswap(values) : values;
}

void convert_in_place(const Tensor& bytes, DType dtype, bool swapped) {
  for (Index begin = 0; begin < bytes.size(); begin += kConvertedAtOnce) {
    const Tensor part = bytes.shrink({{begin, std::min(begin + kConvertedAtOnce, bytes.size())}});
    if (swapped || max(part).item<std::uint8_t>() > 1)
      part.assign(converted(part, dtype, swapped).bitcast(uint8).reshape({-1}));
  }
}

}  // namespace

Description description_of(DType dtype, const Shape& shape, Order order) {
  return {dtype, std::string(name(dtype)), shape, order,
          checked_mul("its shape", checked_numel("its shape", shape), itemsize(dtype))};
}

Tensor tensor_in(const Tensor& bytes, const Description& description, bool swapped, Access access) {
  const DType dtype = description.dtype.value_or(uint8);
  const bool is_opened = access == Access::kOpen;
  if (!is_opened && (swapped || dtype == bool_)) convert_in_place(bytes, dtype, swapped);
  Operand stored =
      Internals::operand("load", is_opened ? converted(bytes, dtype, swapped)
                                           : bytes.reshape({-1, itemsize(dtype)}).bitcast(dtype));
  stored.layout = Layout(description.shape, description.order);
  return Internals::tensor(std::move(stored), is_opened);
}

Tensor FileMember::load() const {
  return guarded([&] { return read(*request_); });
}

Tensor FileMember::stream() const {
  return guarded([&] { return read(request_->streaming()); });
}

std::string FileMember::label() const {
  return fmt::format("{} {}{}", request_->operation(), in_quotes(file_->path()),
                     name_ ? ", member " + in_quotes_shortened(*name_) : "");
}

}  // namespace plica::io
