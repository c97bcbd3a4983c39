#include <plica/builders.h>

namespace plica {

Tensor byteswap(const Tensor& tensor) {
  const Fuse scope;
  const DType dtype = tensor.dtype();
  const Index numbers = kind(dtype) == Kind::Complex ? 2 : 1;
  const Index width = itemsize(dtype) / numbers;
  const Tensor bytes = tensor.reshape({tensor.size()}).bitcast(uint8).reshape({-1, width});
  const Tensor swapped = bytes.flip({1}).astype(uint8).reshape({-1, itemsize(dtype)});
  return swapped.bitcast(dtype).reshape(tensor.shape());
}

}  // namespace plica
