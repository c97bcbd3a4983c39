#pragma once

#include <plica/tensor.h>

#include <string>
#include <vector>

namespace plica {

// The elements in row-major order, in one format and padded to one width, as NumPy shows them.
std::vector<std::string> element_texts(const Tensor& tensor);

}  // namespace plica
