#include "shuffles.h"

#include <utility>

#include "callers.h"
#include "gil.h"

namespace plica::python::shuffles {
namespace {

// The pointers here are only compared.
struct Read {
  Index index = 0;
  const PyObject* row = nullptr;
};

struct Shuffle {
  const Tensor* tensor = nullptr;
  CallSite site;
  Read first;
  Read second;
  std::unique_ptr<Tensor> overwritten;  // The values of the second row, between the two writes.
};

thread_local Shuffle shuffle;

// Python's own shuffle is not compiled, so all its instructions count as one.
CallSite routine() {
  CallSite site = CallSite::current();
  if (is_called_from("random")) site.instruction = -1;
  return site;
}

bool goes_on(const Tensor& tensor, nb::handle key) {
  if (shuffle.tensor != &tensor) return false;
  if (PyLong_Check(key.ptr()) && shuffle.site == routine()) return true;
  shuffle = {};
  return false;
}

}  // namespace

void note_length(const Tensor& tensor) {
  if (tensor.ndim() > 1) shuffle = {&tensor, routine(), {}, {}, nullptr};
}

void note_read(const Tensor& tensor, nb::handle key, nb::handle row) {
  if (!goes_on(tensor, key)) return;
  shuffle.first = std::exchange(shuffle.second, {*IntArg{key}, row.ptr()});
  shuffle.overwritten.reset();
}

nb::object to_write(const Tensor& tensor, nb::handle key, nb::handle values) {
  if (!goes_on(tensor, key)) return nb::borrow(values);
  const Index index = *IntArg{key};
  const std::unique_ptr<Tensor> kept = std::move(shuffle.overwritten);
  if (kept && index == shuffle.first.index && values.ptr() == shuffle.second.row)
    return nb::cast(std::move(*kept));
  if (index == shuffle.second.index && values.ptr() == shuffle.first.row && tensor.is_writable()) {
    shuffle.overwritten =
        std::make_unique<Tensor>(work_on(tensor[index], [&] { return tensor[index].copy(); }));
  }
  return nb::borrow(values);
}

}  // namespace plica::python::shuffles
