#pragma once

#include <plica/files.h>

#include <string_view>

#include "base/output_file.h"
#include "io/input_file.h"

namespace plica::io {

// Whether a file that starts with `head` is a .npy file, perhaps a truncated one.
bool is_npy(std::string_view head);

Tensor read_npy(const InputFile& file, const LoadOptions& options);
void write_npy(OutputFile& file, const Tensor& tensor, Order order);

}  // namespace plica::io
