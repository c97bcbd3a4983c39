// Positions are worked out in the steps that Pillow takes, so that ties fall the same way.
#include "ops/resize/filters.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "base/cache.h"
#include "graph/kinds/resize.h"
#include "schedule/evaluate.h"

namespace plica {
namespace {

struct Tables {
  Buffer taps;
  Buffer weights;
};
using KnownTables = Cache<Tables, std::size_t{8} << 20>;  // In bytes.

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

double weight_at(ResizeMethod method, double x) {
  const double far = std::abs(x);
  switch (method) {
    case ResizeMethod::Linear:
      return std::max(1 - far, 0.0);
    case ResizeMethod::Cubic:  // Keys' kernel with a = -1/2.
      return far < 1   ? (1.5 * far - 2.5) * far * far + 1
             : far < 2 ? -0.5 * (far - 1) * (far - 2) * (far - 2)
                       : 0;
    case ResizeMethod::Lanczos:
      return far < 3 ? sinc(x) * sinc(x / 3) : 0;
    default:
      return x > -0.5 && x <= 0.5 ? 1 : 0;
  }
}

double scale_of(const Resampling& axis) {
  return static_cast<double>(axis.from) / static_cast<double>(axis.to);
}
double stretch_of(const Resampling& axis) {
  return axis.antialias ? std::max(scale_of(axis), 1.0) : 1;
}

double radius_of(const Resampling& axis) {
  using enum ResizeMethod;
  const ResizeMethod method = axis.method;
  return stretch_of(axis) * (method == Linear    ? 1
                             : method == Cubic   ? 2
                             : method == Lanczos ? 3
                                                 : 0.5);
}

// The weights add up to 1, and those at the ends are not 0. A filter that hangs over an edge keeps
// the weights within.
Taps weigh(const Resampling& axis, double centre, std::vector<double>& weights) {
  const double radius = radius_of(axis);
  const double shrinking = 1 / stretch_of(axis);
  Index first = std::max<Index>(static_cast<Index>(std::floor(centre - radius + 0.5)), 0);
  const Index end = std::min(static_cast<Index>(std::floor(centre + radius + 0.5)), axis.from);
  weights.clear();
  for (Index i = first; i < end && axis.method != ResizeMethod::Nearest; ++i) {
    const double weight =
        weight_at(axis.method, (static_cast<double>(i) - centre + 0.5) * shrinking);
    if (weights.empty()) first = i;
    if (weight != 0 || !weights.empty()) weights.push_back(weight);
  }
  while (!weights.empty() && weights.back() == 0) weights.pop_back();
  if (weights.empty()) {
    weights.push_back(1);
    first = std::min(static_cast<Index>(centre), axis.from - 1);
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return {first, std::ssize(weights)};
}

// Fixed-point weights are differences of rounded running sums, so that they add up exactly.
template <class Weight>
void convert_weights(std::span<const double> weights, Weight* to) {
  double sum = 0;
  Index given = 0;
  for (const double weight : weights) {
    if constexpr (std::is_integral_v<Weight>) {
      const Index due = std::lround(std::ldexp(sum += weight, ResizePrimitive::kWeightBits));
      *to++ = static_cast<Weight>(due - std::exchange(given, due));
    } else {
      *to++ = static_cast<Weight>(weight);
    }
  }
}

template <class Weight>
Tables tables_of(const Resampling& axis, Backend& backend) {
  const Index width = axis.width();
  const Operand all_taps = allocate("the weights of a resize", backend, {axis.to, 2}, int64);
  const Operand all_weights =
      allocate("the weights of a resize", backend, {axis.to, width}, dtype_of<Weight>);
  std::vector<Taps> taps(axis.to);
  std::vector<Weight> table(axis.to * width);
  std::vector<double> weights;
  const double scale = scale_of(axis);
  double stepped = scale / 2;
  for (Index i = 0; i < axis.to; ++i, stepped += scale) {
    const double centre = (static_cast<double>(i) + 0.5) * scale;
    // Adding up drifts on long axes, and matters only where it decides a tie.
    const bool steps = axis.method == ResizeMethod::Nearest && std::abs(stepped - centre) < 1e-6;
    taps[i] = weigh(axis, steps ? stepped : centre, weights);
    convert_weights<Weight>(weights, &table[i * width]);
  }
  Tables tables{all_taps.source->memory, all_weights.source->memory};
  for (const auto& [bytes, buffer] : {std::pair(std::as_bytes(std::span(taps)), tables.taps),
                                      {std::as_bytes(std::span(table)), tables.weights}})
    backend.upload(bytes.data(), buffer, std::ssize(bytes));
  return tables;
}

}  // namespace

Index Resampling::width() const {
  if (method == ResizeMethod::Nearest) return 1;
  return static_cast<Index>(
      std::min(2 * std::ceil(radius_of(*this)) + 1, static_cast<double>(from)));
}

bool Resampling::has_negative_weights() const {
  return method == ResizeMethod::Cubic || method == ResizeMethod::Lanczos;
}

// Each call gets sources of its own, so that threads which share a table do not share a graph.
void Resampling::append_tables(Backend& backend, DType type, std::vector<Operand>& operands) const {
  plan::Key key;
  key.add(from, to, method, antialias, type, reinterpret_cast<std::intptr_t>(&backend));
  KnownTables::Pointer tables = KnownTables::find(key.bytes());
  if (!tables) {
    const auto make = type == int16     ? tables_of<std::int16_t>
                      : type == float32 ? tables_of<float>
                                        : tables_of<double>;
    tables = std::make_shared<Tables>(make(*this, backend));
    KnownTables::add(std::string(key.bytes()), tables,
                     1024 + to * (sizeof(Taps) + width() * itemsize(type)));
  }
  operands.push_back({std::make_shared<Source>(backend, tables->taps), Layout({to, 2}), int64});
  operands.push_back(
      {std::make_shared<Source>(backend, tables->weights), Layout({to, width()}), type});
}

}  // namespace plica
