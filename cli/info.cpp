#include "info.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace plica::cli {

std::string info(const std::string& path, const LoadOptions& options, bool as_json) {
  const Tensor tensor = load(path, options);
  const char* const order = tensor.layout().is_contiguous() ? "C" : "F";
  const Index bytes = tensor.size() * itemsize(tensor.dtype());
  const Shape shape = tensor.shape();
  if (!as_json) {
    return fmt::format(
        "file    {:?}\nformat  npy\ndtype   {}\nshape   {}\norder   {}\nbytes   {}\n", path,
        name(tensor.dtype()), to_string(shape), order, bytes);
  }
  const nlohmann::ordered_json report = {
      {"file", path},
      {"format", "npy"},
      {"dtype", name(tensor.dtype())},
      {"shape", std::vector<Index>(shape.begin(), shape.end())},
      {"order", order},
      {"bytes", bytes},
  };
  return report.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace plica::cli
