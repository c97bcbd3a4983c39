#include <plica/accessor.h>
#include <plica/manipulation.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/checked.h"
#include "base/fail.h"
#include "ops/elementwise.h"
#include "runtime/threads.h"
#include "schedule/evaluate.h"

namespace plica {
namespace {

// The function's cost is not known, so even short work is shared.
constexpr Index kSmallestMapTask = 1024;
constexpr Index kMapTasksPerThread = 16;

bool is_aligned(const SharedMemory& memory, DType dtype) {
  return reinterpret_cast<std::uintptr_t>(memory.data) % itemsize(real_type(dtype)) == 0;
}

void check_on_cpu(const char* operation, const Tensor& tensor) {
  if (tensor.device() != Device())
    fail("{}: the tensor is on {}; call cpu() first", operation, tensor.device().name());
}

}  // namespace

SharedMemory detail::typed_memory(const Tensor& tensor, DType dtype, int rank, bool for_writing) {
  if (tensor.dtype() != dtype) {
    fail<TypeError>("Accessor: the tensor holds {}, not {}; ask for that type, or use astype",
                    name(tensor.dtype()), name(dtype));
  }
  if (tensor.ndim() != rank)
    fail("Accessor: the tensor has shape {}, not {} axes; ask for {}, or reshape it",
         to_string(tensor.shape()), rank, tensor.ndim());
  check_on_cpu("Accessor", tensor);
  SharedMemory memory = tensor.share(for_writing);
  if (for_writing && !(memory.writable && is_aligned(memory, dtype)))
    fail(
        "Accessor: the tensor is not writable, strided and aligned memory; ask for const elements, "
        "or copy() it");
  return is_aligned(memory, dtype) ? memory : tensor.copy().share();
}

void detail::refuse_mdspan(const Tensor& tensor) {
  fail(
      "to_mdspan: {} does not fit the mdspan's extents and layout; use layout_stride and dynamic "
      "extents, or copy() it",
      to_string(tensor.layout()));
}

Tensor detail::map(std::span<const Tensor> operands, std::span<const DType> types, DType result,
                   const void* function, MapBlock block) {
  std::vector<SharedMemory> held;
  std::vector<const void*> firsts;
  Shape shape;
  for (const Tensor& each : operands) shape = broadcast_shapes("map", shape, each.shape());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Fuse scope;
    check_on_cpu("map", operands[i]);
    const Tensor dense = as_type(operands[i], types[i]).expand(shape).contiguous();
    firsts.push_back(held.emplace_back(typed_memory(dense, types[i], dense.ndim(), false)).data);
  }
  Operand results = allocate("map", Backend::of({}), shape, result);
  const Index count = results.layout.numel();
  const Index tasks =
      std::min(ceil_div(count, kSmallestMapTask), kMapTasksPerThread * num_threads());
  parallel_for(tasks, [&](Index task) {
    block(function, firsts.data(), results.source->memory.host(), share_of(count, task, tasks));
  });
  return Internals::tensor(std::move(results));
}

}  // namespace plica
