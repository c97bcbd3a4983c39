#pragma once

#include <string>

#include "base/fail.h"
#include "base/text.h"

namespace plica::io {

// Runs `work`, and puts the operation and the path before any error.
template <class Work>
auto naming_the_file(const char* operation, const std::string& path, const Work& work) {
  return in_context([&] { return fmt::format("{} {}", operation, in_quotes(path)); },
                    [&] {
                      if (path.find('\0') != std::string::npos)
                        fail("a file's name cannot hold a null byte");
                      return work();
                    });
}

}  // namespace plica::io
