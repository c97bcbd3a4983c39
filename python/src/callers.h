// Who is calling. A few libraries make requests that say too little to be answered rightly.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace plica::python {

// The Python instruction that is running. All the requests that one call of a compiled function
// makes have the same site.
struct CallSite {
  const void* frame = nullptr;
  const void* code = nullptr;
  int instruction = 0;

  static CallSite current();
  friend bool operator==(const CallSite&, const CallSite&) = default;
};

// Whether the running Python code belongs to this module, or to this package.
bool is_called_from(std::string_view package);

}  // namespace plica::python
