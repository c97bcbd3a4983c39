#pragma once

#include <memory>

#include "base/opened_file.h"
#include "io/chunked/stored_array.h"

namespace plica::io {

// Throws unless the file has just one stack of pages.
std::shared_ptr<const StoredArray> only_stack_in(const std::shared_ptr<const OpenedFile>& file);

}  // namespace plica::io
