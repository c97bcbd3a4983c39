#include "io/stored.h"

#include <algorithm>
#include <numeric>

#include "base/shapes.h"
#include "base/text.h"
#include "io/value_stream.h"
#include "tensor/byte_order.h"

namespace plica::io {
namespace {

class Made final : public Stored {
 public:
  Made(Description description, std::function<Tensor()> make)
      : description_(std::move(description)), make_(std::move(make)) {}

  Description describe() const override { return description_; }
  Tensor load() const override { return make_(); }

 private:
  Description description_;
  std::function<Tensor()> make_;
};

bool has_odd_bools(const Tensor& bytes) {
  Workspace workspace(Index{4} << 20, {}, 0, nullptr);
  ValueStream stream(bytes, workspace);
  for (auto block = stream.next(); !block.empty(); block = stream.next()) {
    if (std::accumulate(block.begin(), block.end(), std::byte{0}, std::bit_or()) > std::byte{1})
      return true;
  }
  return false;
}

}  // namespace

Description description_of(DType dtype, const Shape& shape, Order order) {
  return {dtype, std::string(name(dtype)), shape, order,
          checked_mul("its shape", checked_numel("its shape", shape), itemsize(dtype))};
}

Member member_from(Description description, std::function<Tensor()> make) {
  return Stored::member(std::make_shared<Made>(std::move(description), std::move(make)));
}

Tensor tensor_in(const Tensor& bytes, const Description& description, bool swapped, bool mapped) {
  const DType dtype = description.dtype.value_or(uint8);
  Tensor values = dtype == bool_ && has_odd_bools(bytes)
                      ? bytes.astype(bool_)
                      : bytes.reshape({-1, itemsize(dtype)}).bitcast(dtype);
  if (swapped) values = with_bytes_swapped(values);
  if (!mapped) values = values.contiguous();
  Operand stored = Internals::operand("load", values);
  stored.layout = Layout(description.shape, description.order);
  return Internals::tensor(std::move(stored), mapped);
}

std::string loading(const std::string& path, const std::string& name) {
  return fmt::format("load {}, member {}", in_quotes(path), in_quotes_shortened(name));
}

}  // namespace plica::io
