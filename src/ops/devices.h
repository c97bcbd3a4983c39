// What operations require of their tensors' devices.
#pragma once

#include <plica/tensor.h>

#include <initializer_list>

namespace plica {

void check_same_device(const char* operation, const Tensor& first, const Tensor& second);

void check_supported(const char* operation, Device device, std::initializer_list<DType> dtypes);

}  // namespace plica
