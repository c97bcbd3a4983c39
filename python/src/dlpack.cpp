// DLPack's Python protocol: capsules, and the arguments of `__dlpack__`.
#include "dlpack.h"

#include <dlpack/dlpack.h>
#include <nanobind/stl/pair.h>
#include <plica/detail/dlpack.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "bindings.h"
#include "callers.h"
#include "gil.h"
#include "meaning.h"
#include "owners.h"
#include "tensor.h"

namespace plica::python {
namespace {

namespace dlpack = detail::dlpack;
using dlpack::Refusal;
using IntPair = std::pair<int, int>;

// A consumer renames the capsule, which then no longer owns the array.
template <class Managed>
constexpr const char* kUsedName =
    std::is_same_v<Managed, DLManagedTensorVersioned> ? "used_dltensor_versioned" : "used_dltensor";
template <class Managed>
constexpr const char* kUnusedName = kUsedName<Managed> + std::size("used");

// Null unless the capsule is of that kind, and unused.
template <class Managed>
Managed* array_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kUnusedName<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kUnusedName<Managed>));
}

template <class Managed>
nb::object capsule_for(dlpack::Owned<Managed> managed) {
  const auto destroy = [](PyObject* capsule) {
    const nb::error_scope kept;
    const dlpack::Owned<Managed> unused(array_in<Managed>(capsule));
  };
  nb::object capsule = nb::steal(PyCapsule_New(managed.get(), kUnusedName<Managed>, destroy));
  if (!capsule) throw nb::python_error();
  std::ignore = managed.release();
  return capsule;
}

template <class Managed>
std::optional<Imported> consume(nb::handle capsule, bool writable) {
  Managed* const managed = array_in<Managed>(capsule.ptr());
  if (managed == nullptr) return std::nullopt;
  PyCapsule_SetName(capsule.ptr(), kUsedName<Managed>);
  const auto release = [](Managed* held) { release_in_python([&] { dlpack::Delete()(held); }); };
  Imported imported{
      dlpack::borrow(*managed, unchained(std::shared_ptr<Managed>(managed, release)), writable)};
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
    if ((managed->flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0)
      imported.not_shared = "it gave a copy";
  }
  return imported;
}

nb::object capsule_of(nb::handle object, DLPackRequest request) {
  if (PyCapsule_CheckExact(object.ptr())) return nb::borrow(object);
  if (!nb::hasattr(object, "__dlpack__")) {
    throw TypeError(fmt::format("from_dlpack: {} has no __dlpack__; use asarray", type_of(object)));
  }
  const int place = nb::hasattr(object, "__dlpack_device__")
                        ? nb::cast<int>(nb::int_(object.attr("__dlpack_device__")()[0]))
                        : kDLCPU;
  nb::dict old_options;
  if (dlpack::is_cuda(place)) old_options["stream"] = dlpack::kDefaultStream;
  nb::dict options;
  if (request.on_cpu) {
    options["dl_device"] = dlpack::place_of(Device());
  } else {
    options.update(old_options);
  }
  options["max_version"] = IntPair(dlpack::kMajorVersion, dlpack::kMinorVersion);
  if (!request.may_copy) options["copy"] = false;
  try {
    return object.attr("__dlpack__")(**options);
  } catch (const nb::python_error& error) {
    const bool will_not_move = request.on_cpu && request.may_copy && dlpack::is_cuda(place) &&
                               error.matches(PyExc_BufferError);
    if (!will_not_move && !error.matches(PyExc_TypeError)) throw;
  }
  // Then plica moves it. Or the producer predates DLPack 1.0.
  return request.on_cpu ? capsule_of(object, {.may_copy = request.may_copy})
                        : object.attr("__dlpack__")(**old_options);
}

// Whether the elements fill their memory, in some order of the axes. Requires strides.
bool is_compact(const Tensor& tensor) {
  const Strides strides = tensor.layout().top().strides();
  Axes order;
  for (int axis = 0; axis < tensor.ndim(); ++axis) order.push_back(axis);
  std::ranges::sort(order, std::greater(), [&](Index axis) { return strides[axis]; });
  return tensor.permute(order).layout().top().is_contiguous(Order::C);
}

std::intptr_t stream_number(nb::handle stream, Device device) {
  if (stream.is_none()) return dlpack::kDefaultStream;
  std::intptr_t number = 0;
  const bool is_number = nb::try_cast(stream, number);
  if (number == dlpack::kNoWaiting) return number;
  if (device == Device()) throw ValueError("__dlpack__: the CPU has no streams; pass None");
  if (!is_number || number <= 0) {
    throw ValueError(fmt::format(
        "__dlpack__: {} names no CUDA stream; pass a handle, 1 or 2 for a default one, or -1",
        nb::repr(stream).c_str()));
  }
  return number;
}

nb::object export_dlpack(const Tensor& self, nb::handle stream, std::optional<IntPair> max_version,
                         std::optional<IntPair> dl_device, std::optional<bool> copy) {
  const Device target = dl_device == dlpack::place_of(Device()) ? Device() : self.device();
  if (dl_device.value_or(dlpack::place_of(target)) != dlpack::place_of(target)) {
    throw Refusal(fmt::format("__dlpack__: the tensor is on {}; move it with to() first",
                              self.device().name()));
  }
  if (dlpack::place_of(target).first == kDLOpenCL) {
    throw Refusal(fmt::format("__dlpack__: {}", why_not_shared(self)));
  }
  const std::intptr_t consumer = stream_number(stream, target);
  const bool versioned = max_version && max_version->first >= 1;
  std::string obstacle;
  if (target != self.device() || !dlpack::has_strided_memory(self)) {
    obstacle = why_not_shared(self, target);
  } else if (const char* const hazard = dlpack::hazard_of(self)) {
    obstacle = fmt::format("{}, which not every consumer survives; call copy() first", hazard);
  } else if (!versioned && !self.is_writable()) {
    obstacle = "the tensor is read-only, which DLPack before 1.0 cannot say";
  } else if (copy != false && dlpack::is_in_read_only_memory(self)) {
    obstacle = "PyTorch would write to read-only memory";
  } else if (!versioned && is_called_from("jax") && !is_compact(self)) {
    // It cannot write, so a copy loses nothing. It would for another consumer of that version.
    obstacle = "JAX takes no gaps";
  }
  if (!obstacle.empty() && copy == false)
    throw Refusal(fmt::format("__dlpack__: copy=False, but {}", obstacle));

  const bool copies = !obstacle.empty() || copy == true;
  const Tensor exported = copies ? copy_on(target, self) : self;
  if (!versioned) {
    return capsule_for(
        work_on(exported, [&] { return dlpack::lend_unversioned(exported, consumer); }));
  }
  // A write to a copy that nobody asked for would silently miss the tensor.
  const bool for_writing = copies ? copy == true : self.is_writable();
  auto managed = work_on(exported, [&] { return dlpack::lend(exported, for_writing, consumer); });
  if (copies) managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return capsule_for(std::move(managed));
}

}  // namespace

Imported import_dlpack(nb::handle object, DLPackRequest request) {
  const std::string type = type_of(object);
  // PyTorch exports a lazily negated tensor without its sign, and refuses a conjugated one.
  for (const auto& [flag, resolve] :
       {std::pair("is_neg", "resolve_neg"), {"is_conj", "resolve_conj"}}) {
    if (nb::hasattr(object, flag) && nb::bool_(object.attr(flag)())) {
      return {import_dlpack(object.attr(resolve)(), request).tensor,
              "PyTorch has yet to apply its sign"};
    }
  }
  const nb::object capsule = capsule_of(object, request);
  if (!PyCapsule_CheckExact(capsule.ptr()))
    throw Refusal(fmt::format("from_dlpack: __dlpack__ of {} gave no capsule", type));
  // JAX's arrays are immutable, although its capsules do not say so.
  const bool writable = !type.starts_with("jax");
  if (std::optional<Imported> imported = consume<DLManagedTensorVersioned>(capsule, writable))
    return *imported;
  if (std::optional<Imported> imported = consume<DLManagedTensor>(capsule, writable))
    return *imported;
  throw Refusal(fmt::format("from_dlpack: {} gave no unused capsule of DLPack", type));
}

void bind_dlpack(nb::module_& module, TensorClass& tensor) {
  tensor
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig(
               "def __dlpack__(self, *, stream: typing.Any = None, max_version: tuple[int, int] | "
               "None = None, "
               "dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> typing.Any"))
      .def("__dlpack_device__", [](const Tensor& self) { return dlpack::place_of(self.device()); });
  module.def(
      "from_dlpack",
      [](nb::handle x, std::optional<DeviceArg> device, std::optional<bool> copy) {
        const std::optional<Device> wanted = parsed(device);
        if (nb::hasattr(x, "__dlpack__")) check_bare_numbers(x);
        const Imported imported =
            nb::isinstance<Tensor>(x)
                ? import_tensor(x)
                : import_dlpack(x, {.may_copy = copy != false, .on_cpu = wanted == Device()});
        if (imported.not_shared != nullptr && copy == false) {
          throw Refusal(fmt::format("from_dlpack: copy=False, but {}", imported.not_shared));
        }
        const Tensor& shared = imported.tensor;
        if (const Device place = wanted.value_or(shared.device()); place != shared.device()) {
          if (copy == false)
            throw Refusal(
                fmt::format("from_dlpack: copy=False, but {} is another device", place.name()));
          return moved_to(place, shared);
        }
        return copy == true ? work_on(shared, [&] { return shared.copy(); }) : shared;
      },
      "x"_a, nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(),
      R"(A tensor that shares the memory of any object with `__dlpack__`.

`copy=False` raises BufferError rather than take a copy, be it the producer's.

>>> plica.from_dlpack(np.arange(3))
Tensor([0, 1, 2], dtype=int64)
)");
}

}  // namespace plica::python
