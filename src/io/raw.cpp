#include "io/raw.h"

#include <algorithm>

#include "base/fail.h"
#include "io/stored.h"

namespace plica::io {

Tensor read_raw(Input& input, const Shape& shape, const Request& request) {
  if (!request.dtype) fail("raw data needs a dtype besides its shape");
  if (request.offset < 0) fail("the offset is {}; it counts bytes from the start", request.offset);
  const Index size = itemsize(*request.dtype);
  const bool takes_all = std::ranges::count(shape, -1) > 0;
  const std::optional<Index> count =
      takes_all ? std::nullopt : std::optional(description_of(*request.dtype, shape).bytes);
  input.take(request.offset, request.with(Access::kOpen));
  const Tensor bytes = input.take(count, request);
  if (bytes.size() % size != 0) {
    fail("its {} bytes of data are no whole number of {} elements; check the offset", bytes.size(),
         name(*request.dtype));
  }
  const Shape known = bytes.reshape({-1, size}).bitcast(*request.dtype).reshape(shape).shape();
  return tensor_in(bytes, description_of(*request.dtype, known), false, request.access);
}

}  // namespace plica::io
