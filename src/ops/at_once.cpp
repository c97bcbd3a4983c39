#include "ops/at_once.h"

#include <algorithm>
#include <array>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/move/plain_copy.h"
#include "backend/cpu/move/take_rows.h"
#include "backend/cpu/reduce/reduction_kernels.h"
#include "backend/cpu/reduce/scan_kernels.h"
#include "backend/cpu/tuning.h"
#include "base/cache_line.h"
#include "base/scalar.h"
#include "base/shapes.h"
#include "graph/source.h"
#include "runtime/host_memory.h"

namespace plica::at_once {
namespace {

// A reduction has a pass of its own anyway. So it runs at once on this many times the bytes, if
// vectors can read them where they lie.
constexpr Index kReductionFactor = 16;
constexpr Index kVectorRowBytes = 2 * kCacheLine;

bool is_small(Index count, Index size, Index factor = 1) {
  Index bytes = 0;
  return count > 0 && !__builtin_mul_overflow(count, size, &bytes) &&
         bytes <= factor * cpu::tuning().at_once_up_to;
}

// The stride of these axes as one, if they can be.
std::optional<Index> fused_stride(std::span<const View::Axis> axes) {
  Index stride = 1;
  Index count = 1;
  for (std::size_t i = axes.size(); i-- > 0; count *= axes[i].size) {
    if (count == 1) stride = axes[i].size == 1 ? 1 : axes[i].stride;
    if (axes[i].size > 1 && axes[i].stride != stride * count) return std::nullopt;
  }
  return stride;
}

// The elements of an operand, and what keeps them alive.
class Elements {
 public:
  bool find(const char* operation, const Tensor& tensor) {
    source_ = Internals::host_memory(operation, tensor);
    if (source_)
      first = source_->memory.host() + tensor.layout().offset() * itemsize(tensor.dtype());
    return source_ != nullptr;
  }

  // Makes them adjacent in the row-major order of `shape`, and of that type.
  void line_up(const Tensor& tensor, const Shape& shape, Index count, DType type) {
    const View& view = tensor.layout().top();
    const int size = itemsize(tensor.dtype());
    if (view.numel() == 1 && count > 1) {
      const std::byte* const one = first;
      cpu::copy_line(one, 0, renew(count * size), size, count, size);
    } else if (view.numel() != count || !view.is_contiguous()) {
      std::byte* const to = renew(count * size);
      cpu::copy_views(
          view.numel() == count && view.ndim() == std::ssize(shape) ? view : view.expand(shape),
          source_->memory.host(), View(shape), to, size);
    }
    convert(tensor.dtype(), type, count);
  }

  void repeat(const Scalar& number, Index count) {
    const int size = itemsize(number.dtype());
    cpu::copy_line(static_cast<const std::byte*>(number.data()), 0, renew(count * size), size,
                   count, size);
  }

  void convert(DType from, DType to, Index count) {
    if (from == to) return;
    const Buffer before = std::move(own_);
    const std::byte* const values = first;
    cpu::convert_elements(from, values, to, renew(count * itemsize(to)), count);
  }

  std::byte* renew(Index bytes) {
    own_ = allocate_host(bytes);
    first = own_.host();
    return own_.host();
  }

  Tensor into_tensor(const Shape& shape, DType type) {
    return Internals::tensor(std::make_shared<Source>(cpu::backend(), std::move(own_)), shape,
                             type);
  }

  const std::byte* first = nullptr;

 private:
  std::shared_ptr<const Source> source_;
  Buffer own_;
};

}  // namespace

std::optional<Tensor> compute(plan::Operation operation, DType type,
                              std::span<const TensorOrScalar> operands, const Shape& shape) {
  const DType working = plan::working_type(type);
  const Index count = product(shape);
  if (!is_small(count, itemsize(working))) return std::nullopt;
  // Without a row-major operand of its size, the result may take another order.
  bool has_strided = false;
  bool has_whole = false;
  for (const TensorOrScalar& each : operands) {
    if (each.tensor() == nullptr) continue;
    const View& view = each.tensor()->layout().top();
    const bool is_contiguous = view.is_contiguous();
    has_strided |= !is_contiguous;
    has_whole |= is_contiguous && view.numel() == count;
  }
  if (has_strided && !has_whole) return std::nullopt;
  std::array<Elements, 3> inputs;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Tensor* const tensor = operands[i].tensor();
    if (tensor != nullptr && !inputs[i].find(plan::definition(operation).name, *tensor))
      return std::nullopt;
  }
  cpu::StepKernel kernel = nullptr;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool is_condition = operands.size() == 3 && i == 0;
    if (const Tensor* const tensor = operands[i].tensor()) {
      inputs[i].line_up(*tensor, shape, count, is_condition ? bool_ : working);
      continue;
    }
    if (i == 1 && is_integer(type)) kernel = cpu::uniform_kernel(operation, type);
    const Scalar number = converted(plan::definition(operation).name, operands[i].number(),
                                    is_condition ? bool_ : type);
    inputs[i].repeat(is_condition ? number : number.to(working), kernel != nullptr ? 1 : count);
  }
  const DType computed = plan::result_of(operation, working);
  if (kernel == nullptr) kernel = cpu::step_kernel(operation, working, computed);
  Elements result;
  kernel(inputs[0].first, inputs[1].first, inputs[2].first,
         result.renew(count * itemsize(computed)), count);
  result.convert(computed, plan::result_of(operation, type), count);
  return result.into_tensor(shape, plan::result_of(operation, type));
}

std::optional<Tensor> reduce(const char* operation, const plan::Reducer& reducer,
                             const Tensor& terms, std::size_t kept, const Shape& shape) {
  const DType type = cpu::takes_terms(reducer, terms.dtype()) ? terms.dtype() : reducer.type;
  const Index size = itemsize(type);
  const Index count = terms.size();
  Elements input;
  if (!is_small(count, size, kReductionFactor) || !input.find(operation, terms))
    return std::nullopt;
  const Index results = product(shape);
  const Index length = count / results;
  const std::span<const View::Axis> axes = terms.layout().top().axes();
  const std::optional<Index> across = fused_stride(axes.first(kept));
  const std::optional<Index> along = fused_stride(axes.subspan(kept));
  const bool lies_evenly = type == terms.dtype() && across && along;
  const bool is_across = lies_evenly && along != 1 && across == 1 && results > 1 &&
                         length <= cpu::ReductionKernels::kMostRows;
  const bool is_in_place = is_across || (lies_evenly && along == 1);
  if (!is_small(count, size) &&
      (!is_in_place || (is_across ? results : length) * size < kVectorRowBytes))
    return std::nullopt;

  if (!is_in_place) input.line_up(terms, terms.shape(), count, type);
  const cpu::ReductionKernels kernels = cpu::reduction_kernels(reducer, type);
  Elements made;
  std::byte* const accumulators = made.renew(results * reducer.accumulator_size());
  if (is_across) {
    kernels.across({input.first, length, results, *along * size}, accumulators);
  } else {
    kernels.along({input.first, results, length, (is_in_place ? *across : length) * size},
                  accumulators);
  }
  if (reducer.is_plain()) return made.into_tensor(shape, reducer.type);
  Elements result;
  kernels.finish(reducer, accumulators, result.renew(results * itemsize(reducer.result_type())),
                 results);
  return result.into_tensor(shape, reducer.result_type());
}

std::optional<Tensor> scan(const char* operation, plan::Operation combine, DType type,
                           const Tensor& terms, int axis) {
  const Index size = itemsize(type);
  Elements input;
  if (!is_small(terms.size(), size) || terms.ndim() == 0 || !input.find(operation, terms))
    return std::nullopt;
  const Shape shape = terms.shape();
  input.line_up(terms, shape, terms.size(), type);
  const Index inner = product(shape, axis + 1);
  const Index block = shape[axis] * inner * size;
  const Index blocks = product(shape, 0, axis);
  const cpu::Lines::Strides strides{inner == 1 ? block : size, inner * size};
  const cpu::Lines lines{inner == 1 ? blocks : inner, shape[axis], strides, strides, 0};
  const cpu::ScanKernel kernel = cpu::scan_kernel(combine, type);
  Elements result;
  std::byte* const to = result.renew(blocks * block);
  for (Index i = 0; i < (inner == 1 ? 1 : blocks); ++i)
    kernel(lines, input.first + i * block, nullptr, to + i * block);
  return result.into_tensor(shape, type);
}

std::optional<Tensor> take(const char* operation, const Tensor& x, int axis,
                           const Tensor& indices) {
  const Index count = indices.size();
  Elements values;
  Elements places;
  if (x.size() == 0 || !is_integer(indices.dtype()) || !is_small(count, sizeof(Index)) ||
      !is_small(x.size() / x.dim(axis), count * itemsize(x.dtype())) ||
      x.ndim() + indices.ndim() > kMaxRank || !values.find(operation, x) ||
      !places.find(operation, indices)) {
    return std::nullopt;
  }
  const std::span<const View::Axis> axes = x.layout().top().axes();
  const std::optional<Index> outer = fused_stride(axes.first(axis));
  if (!outer || fused_stride(axes.subspan(axis + 1)) != 1) return std::nullopt;
  const Shape points = indices.shape();
  places.line_up(indices, points, count, int64);
  Shape shape;
  for (const View::Axis& each : axes.first(axis)) shape.push_back(each.size);
  const Index blocks = product(shape);
  for (const Index each : points) shape.push_back(each);
  for (const View::Axis& each : axes.subspan(axis + 1)) shape.push_back(each.size);
  const Index size = itemsize(x.dtype());
  const Index step = axes[axis].size > 1 ? axes[axis].stride * size : 0;
  const cpu::TakenRows rows{product(shape, axis + points.size()) * size, step, 0, sizeof(Index),
                            axes[axis].size};
  Elements result;
  std::byte* const to = result.renew(blocks * count * rows.bytes);
  for (Index i = 0; i < blocks; ++i) {
    if (!cpu::take_rows(rows, values.first + i * *outer * size, places.first,
                        to + i * count * rows.bytes, count))
      return std::nullopt;
  }
  return result.into_tensor(shape, x.dtype());
}

}  // namespace plica::at_once
