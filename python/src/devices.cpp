#include <nanobind/stl/vector.h>
#include <plica/detail/hooks.h>

#include "bindings.h"
#include "gil.h"

namespace plica::python {

namespace {

// NVIDIA's packages may be in any of them.
std::vector<std::string> import_folders() {
  std::vector<std::string> folders;
  const nb::object encode = nb::module_::import_("os").attr("fsencode");
  for (const nb::handle entry : nb::module_::import_("sys").attr("path")) {
    // The empty one is the working folder, which is no place to load a compiler from.
    if (nb::isinstance<nb::str>(entry) && nb::len(entry) > 0)
      folders.emplace_back(nb::bytes(encode(entry)).c_str());
  }
  return folders;
}

}  // namespace

void bind_devices(nb::module_& module) {
  detail::set_package_folders(import_folders());
  nb::class_<Device>(
      module, "Device", nb::is_final(),
      "Where a tensor's memory lies: 'cpu', 'cuda', 'opencl:1'. It equals its full name.")
      .def(nb::init<std::string_view>(), "name"_a)
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("kind", &Device::kind, "'cpu', 'gpu', 'accelerator' or 'other'.")
      .def_prop_ro("model", &Device::model, "Its maker's name for it.")
      .def_prop_ro("memory", &Device::memory, "In bytes.")
      .def_prop_ro("largest_buffer", &Device::largest_buffer, "The most bytes in one tensor.")
      .def(
          "supports", [](const Device& self, DTypeArg dtype) { return self.supports(*dtype); },
          "dtype"_a, "Whether it can convert and compute with a type. It can hold and move any.")
      .def(
          "__eq__",
          [](const Device& self, nb::handle other) {
            if (nb::isinstance<Device>(other)) return self == nb::cast<Device>(other);
            return nb::isinstance<nb::str>(other) && nb::cast(self.name()).equal(other);
          },
          "other"_a.none())
      .def("__hash__", [](const Device& self) { return nb::hash(nb::cast(self.name())); })
      .def("__str__", &Device::name)
      .def("__repr__", [](const Device& self) { return fmt::format("Device('{}')", self.name()); })
      .def("__reduce__", [](const Device& self) {
        return nb::make_tuple(nb::module_::import_("plica._pickle").attr("load_device"),
                              nb::make_tuple(self.name()));
      });

  module.def("devices", devices, R"(The devices of this machine, the CPU first.

>>> plica.devices()[0]
Device('cpu')
)");
  module.def(
      "synchronize", [] { without_gil(synchronize); },
      "Waits until every device has finished its queued work.");
  module.def(
      "empty_pool", [] { without_gil(empty_pool); },
      "Gives the freed buffers that plica keeps for reuse back to the system.");
  module.def("num_threads", num_threads,
             "The threads that large work uses: PLICA_NUM_THREADS, or else one per usable core, "
             "within the cgroup's CPU quota and OMP_NUM_THREADS.");
  module.def(
      "set_num_threads", [](IntArg count) { set_num_threads(*count); }, "count"_a,
      "Sets the threads that large work uses, from 1 to 1024.");
}

}  // namespace plica::python
