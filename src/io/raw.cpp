#include "io/raw.h"

#include <algorithm>

#include "base/fail.h"
#include "io/stored.h"

namespace plica::io {

Tensor read_raw(Input& input, const Shape& shape, const LoadOptions& options) {
  if (!options.dtype) fail("raw data needs a dtype besides its shape");
  if (options.offset < 0) fail("the offset is {}; it counts bytes from the start", options.offset);
  const Index size = itemsize(*options.dtype);
  const bool takes_all = std::ranges::count(shape, -1) > 0;
  const std::optional<Index> count =
      takes_all ? std::nullopt : std::optional(description_of(*options.dtype, shape).bytes);
  input.take(options.offset, {.progress = options.progress});
  const Tensor bytes = input.take(count, options);
  if (bytes.size() % size != 0) {
    fail("its {} bytes of data are no whole number of {} elements; check the offset", bytes.size(),
         name(*options.dtype));
  }
  const Shape known = bytes.reshape({-1, size}).bitcast(*options.dtype).reshape(shape).shape();
  return tensor_in(bytes, description_of(*options.dtype, known), false, options.mmap);
}

}  // namespace plica::io
