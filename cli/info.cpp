#include "info.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

namespace plica::cli {

namespace {

struct Statistic {
  const char* name;
  Scalar value;
};

// Of the finite values, and of the magnitudes of complex ones.
std::vector<Statistic> statistics_of(Tensor values) {
  if (kind(values.dtype()) == Kind::Complex) values = abs(values);
  const bool floats = kind(values.dtype()) == Kind::Float;
  if (floats && itemsize(values.dtype()) < 4) values = values.astype(float32);
  const auto nan = floats ? count_nonzero(isnan(values)).item<Index>() : 0;
  const auto infinite = floats ? count_nonzero(isinf(values)).item<Index>() : 0;
  const Index count = values.size() - nan - infinite;
  const auto finite = [&](const Tensor& x, double otherwise) {
    return count == values.size() ? x : where(isfinite(values), x, otherwise);
  };
  std::vector<Statistic> found;
  if (count > 0) {
    const Tensor wide = values.astype(float64);
    const double mean = sum(finite(wide, 0)).item<double>() / static_cast<double>(count);
    const auto squares = sum(finite(square(wide - mean), 0)).item<double>();
    found = {{"min", min(finite(values, INFINITY)).item()},
             {"max", max(finite(values, -INFINITY)).item()},
             {"mean", mean},
             {"std", std::sqrt(squares / static_cast<double>(count))}};
  }
  if (floats) found.insert(found.end(), {{"nan", nan}, {"inf", infinite}});
  return found;
}

nlohmann::ordered_json json_of(const Scalar& value) {
  if (kind(value.dtype()) == Kind::Float) return value.as<double>();
  if (kind(value.dtype()) == Kind::Signed) return value.as<std::int64_t>();
  return value.as<std::uint64_t>();
}

}  // namespace

std::string info(const std::string& path, const LoadOptions& options, bool as_json,
                 bool with_stats) {
  const Tensor tensor = load(path, options);
  const char* const order = tensor.layout().is_contiguous() ? "C" : "F";
  const Index bytes = tensor.size() * itemsize(tensor.dtype());
  const Shape shape = tensor.shape();
  std::string text =
      fmt::format("file    {:?}\nformat  npy\ndtype   {}\nshape   {}\norder   {}\nbytes   {}\n",
                  path, name(tensor.dtype()), to_string(shape), order, bytes);
  nlohmann::ordered_json report = {
      {"file", path},
      {"format", "npy"},
      {"dtype", name(tensor.dtype())},
      {"shape", std::vector<Index>(shape.begin(), shape.end())},
      {"order", order},
      {"bytes", bytes},
  };
  for (const auto& [label, value] : with_stats ? statistics_of(tensor) : std::vector<Statistic>()) {
    text += fmt::format("{:<8}{}\n", label, to_string(value));
    report[label] = json_of(value);
  }
  return as_json ? report.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n"
                 : text;
}

}  // namespace plica::cli
