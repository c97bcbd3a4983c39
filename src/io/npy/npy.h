#pragma once

#include <plica/files.h>

#include <string_view>

#include "io/input.h"
#include "io/npy/npy_header.h"
#include "io/output.h"

namespace plica::io {

// Whether a file that starts with `head` is a .npy file, perhaps a truncated one.
bool is_npy(std::string_view head);

// Reads up to the data.
NpyHeader read_npy_header(Input& input, StatedType stated);
Tensor read_npy(Input& input, StatedType stated, const Request& request);

// All that comes before the data.
std::string npy_start(const Description& description, Order order);
// The tensor whose row-major bytes are the data.
Tensor npy_data(const Tensor& tensor, Order order);

void write_npy(Output& output, const Tensor& tensor, Order order);

}  // namespace plica::io
