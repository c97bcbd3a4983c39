#include "bindings.h"
#include "gil.h"

namespace plica::python {

void bind_files(nb::module_& module) {
  module.def(
      "load",
      [](PathArg path, bool mmap, std::optional<DTypeArg> dtype) {
        return without_gil([name = *path, options = LoadOptions{mmap, parsed(dtype)}] {
          return load(name, options);
        });
      },
      "path"_a, nb::kw_only(), "mmap"_a = true, "dtype"_a = nb::none(),
      R"(The array in a .npy file: mapped and read-only, or with `mmap=False` a writable copy.

`dtype` names the types that npy cannot: bfloat16 and float8.

>>> np.save("a.npy", np.arange(3))
>>> plica.load("a.npy").tolist()
[0, 1, 2]
)");
  module.def(
      "save",
      [](PathArg path, TensorArg x, OrderArg order) {
        without_gil([name = *path, tensor = *x, layout = *order] { save(name, tensor, layout); });
      },
      "path"_a, "x"_a, "order"_a = "C",
      R"(Writes a .npy file. The old file stays whole until the new one is.

>>> plica.save("b.npy", plica.arange(3).flip())
>>> np.load("b.npy")
array([2, 1, 0])
)");
}

}  // namespace plica::python
