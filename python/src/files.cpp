// What plica._files is built on.
#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "bindings.h"
#include "gil.h"

namespace plica::python {
namespace {

using Clock = std::chrono::steady_clock;

// Taking the GIL from a busy thread costs 5 ms.
constexpr auto kPatience = std::chrono::milliseconds(50);

// Now and then, runs Python's signal handlers and calls `report`, which the caller keeps alive.
Progress watching(nb::handle report) {
  const auto main = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  const bool reports = !report.is_none();
  return [=](Index done, Index total) {
    thread_local Clock::time_point next;
    if (!reports && PyThread_get_thread_ident() != main) return;
    if (Clock::now() < next && (!reports || done < total)) return;
    next = Clock::now() + kPatience;
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (reports) report(done, total);
  };
}

void bind_archive(nb::module_& module) {
  nb::class_<Archive>(module, "_Archive")
      .def(nb::init())
      .def_prop_ro("format", &Archive::format)
      .def_rw("metadata", &Archive::metadata)
      .def("size", &Archive::size)
      .def("names", &Archive::names)
      .def("contains", &Archive::contains)
      .def("load", [](const Archive& self,
                      const std::string& name) { return without_gil([&] { return self[name]; }); })
      .def("copy", [](const Archive& self) { return self; })
      .def("set", [](Archive& self, const std::string& name, TensorArg x) { self.set(name, *x); });
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_archive(module);
  module.def(
      "_load",
      [](PathArg path, bool mmap, std::optional<DTypeArg> dtype, std::optional<IntsArg> shape,
         IntArg offset, bool verify) {
        const LoadOptions options{mmap,    parsed(dtype), parsed(shape),
                                  *offset, verify,        watching(nb::none())};
        return without_gil([&, name = *path] { return load_archive(name, options); });
      },
      "path"_a, "mmap"_a, "dtype"_a.none(), "shape"_a.none(), "offset"_a, "verify"_a);
  module.def(
      "_save",
      [](PathArg path, nb::handle x, std::optional<OrderArg> order, bool compress,
         std::optional<IntArg> shard_size, IntArg memory, nb::handle progress) {
        const std::string name = *path;
        const SaveOptions options{parsed(order), compress, parsed(shard_size), *memory,
                                  watching(progress)};
        if (nb::isinstance<Archive>(x))
          return without_gil(
              [&, &archive = nb::cast<const Archive&>(x)] { save(name, archive, options); });
        without_gil([&, tensor = *TensorArg{x}] { save(name, tensor, options); });
      },
      "path"_a, "x"_a.none(), "order"_a.none(), "compress"_a, "shard_size"_a.none(), "memory"_a,
      "progress"_a.none());
}

}  // namespace plica::python
