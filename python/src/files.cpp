// What plica._files is built on.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>
#include <plica/detail/files.h>

#include <chrono>

#include "bindings.h"
#include "gil.h"

namespace plica::python {
namespace {

using Clock = std::chrono::steady_clock;

// Taking the GIL from a busy thread costs 5 ms.
constexpr auto kPatience = std::chrono::milliseconds(50);

struct CallbackFailed {};

// Runs Python's signal handlers and calls `report`, unless it is None, on a thread that has let go
// of the GIL. At exit, Python before 3.14 ends a daemon thread by unwinding, wherever that waits
// for the GIL. This parks the thread in its place, so nothing here may have a destructor.
void call_back(PyObject* report, Index done, Index total) {
  PyThreadState* const state = PyGILState_GetThisThreadState();
  bool succeeded = false;
  try {
    while (state == nullptr) pause();
    PyEval_RestoreThread(state);
    succeeded = PyErr_CheckSignals() == 0;
    if (succeeded && report != Py_None) {
      PyObject* const result = PyObject_CallFunction(report, "LL", static_cast<long long>(done),
                                                     static_cast<long long>(total));
      succeeded = result != nullptr;
      Py_XDECREF(result);
    }
  } catch (...) {
    while (true) pause();
  }
  // The thread's state keeps the error until the call that began the work has the GIL again.
  PyEval_SaveThread();
  if (!succeeded) throw CallbackFailed();
}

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
    call_back(report.ptr(), done, total);
  };
}

// Runs work that has been given a `watching`.
template <class Work>
auto watched(const Work& work) {
  try {
    return without_gil(work);
  } catch (const CallbackFailed&) {
    throw nb::python_error();
  }
}

void bind_archive(nb::module_& module) {
  nb::class_<Archive>(module, "_Archive")
      .def(nb::init())
      .def_prop_ro("format", &Archive::format)
      .def_rw("metadata", &Archive::metadata)
      .def("is_one_array", &Archive::is_one_array)
      .def("stamp", &Archive::stamp)
      .def("size", &Archive::size)
      .def("names", &Archive::names)
      .def("contains", &Archive::contains)
      // Another thread may edit the archive meanwhile.
      .def("load",
           [](const Archive& self, const std::string& name) {
             return watched([member = self.member(name)] { return member.load(); });
           })
      .def("erase", &Archive::erase)
      .def("copy", [](const Archive& self) { return self; })
      .def("set", [](Archive& self, const std::string& name, TensorArg x) { self.set(name, *x); });
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_archive(module);
  module.def("_parse_bytes", [](const std::string& text) { return detail::parse_bytes(text); });
  module.def(
      "_load",
      [](PathArg path, bool mmap, std::optional<DTypeArg> dtype, std::optional<IntsArg> shape,
         IntArg offset, bool verify) {
        const LoadOptions options{mmap,    parsed(dtype), parsed(shape),
                                  *offset, verify,        watching(nb::none())};
        return watched([&, name = *path] { return load_archive(name, options); });
      },
      "path"_a, "mmap"_a, "dtype"_a.none(), "shape"_a.none(), "offset"_a, "verify"_a);
  module.def(
      "_open",
      [](PathArg path, std::optional<DTypeArg> dtype, std::optional<IntsArg> shape, IntArg offset,
         bool verify) {
        const OpenOptions options{parsed(dtype), parsed(shape), *offset, verify,
                                  watching(nb::none())};
        return watched([&, name = *path] { return open_archive(name, options); });
      },
      "path"_a, "dtype"_a.none(), "shape"_a.none(), "offset"_a, "verify"_a);
  module.def(
      "_save",
      [](PathArg path, nb::handle x, std::optional<OrderArg> order, const std::string& compress,
         std::optional<IntArg> shard_size, IntArg memory, nb::handle progress,
         std::optional<IntsArg> chunks, std::optional<IntsArg> shards, int zarr_format) {
        const std::string name = *path;
        const SaveOptions options{parsed(order),  compress,           parsed(shard_size),
                                  *memory,        watching(progress), nullptr,
                                  parsed(chunks), parsed(shards),     zarr_format};
        const SavedFiles files =
            nb::isinstance<Archive>(x)
                ? watched([&, &archive = nb::cast<const Archive&>(x)] {
                    return save(name, archive, options);
                  })
                : watched([&, tensor = *TensorArg{x}] { return save(name, tensor, options); });
        std::vector<nb::bytes> kept;
        kept.reserve(files.kept.size());
        for (const std::string& each : files.kept) kept.emplace_back(each.data(), each.size());
        return std::pair(kept, files.left_out.empty() ? "" : detail::left_out_note(files));
      },
      "path"_a, "x"_a.none(), "order"_a.none(), "compress"_a, "shard_size"_a.none(), "memory"_a,
      "progress"_a.none(), "chunks"_a.none(), "shards"_a.none(), "zarr_format"_a);
  module.def("_axes_of", [](const Tensor& x) { return Member(x).details().axes; });
  module.def("_build_zarr",
             [](PathArg path, int version, const nb::typed<nb::callable, void(nb::bytes)>& fill) {
               detail::build_zarr(*path, version, [&](const std::string& folder) {
                 fill(nb::bytes(folder.data(), folder.size()));
               });
             });
}

}  // namespace plica::python
