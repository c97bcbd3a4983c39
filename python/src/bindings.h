// The parts of the module, in the order in which they are added.
#pragma once

#include "arguments.h"

namespace plica::python {

using TensorClass = nb::class_<Tensor>;

void bind_dtypes(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_dim(nb::module_& module);
void bind_layouts(nb::module_& module);
TensorClass bind_tensor(nb::module_& module);
void bind_moves(nb::module_& module, TensorClass& tensor);
void bind_protocols(TensorClass& tensor);
void bind_exports(nb::module_& module, TensorClass& tensor);
void bind_elementwise(nb::module_& module, TensorClass& tensor);
void bind_reductions(nb::module_& module, TensorClass& tensor);
void bind_products(nb::module_& module, TensorClass& tensor);
void bind_selection(nb::module_& module, TensorClass& tensor);
void bind_sorting(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_splices(nb::module_& module);
void bind_numpy_methods(nb::module_& module, TensorClass& tensor);
void bind_pickle(nb::module_& module, TensorClass& tensor);
void bind_dlpack(nb::module_& module, TensorClass& tensor);
void bind_builders(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_transform_pickles(nb::module_& module);
void bind_drawing(nb::module_& module);
void bind_scheduling(nb::module_& module);
void bind_files(nb::module_& module);

}  // namespace plica::python
