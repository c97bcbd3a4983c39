// When work runs, and how it is stopped.
#include <plica/detail/hooks.h>

#include <pthread.h>

#include <vector>

#include "bindings.h"
#include "gil.h"

namespace plica::python {
namespace {

// A thread that ends inside a scope must not compute as it goes, so these are never destroyed.
thread_local std::vector<Fuse*> open_scopes;

void exit_fuse() {
  if (open_scopes.empty())
    throw ValueError("fuse: this thread is in no scope; end one on its own thread");
  const Fuse* const scope = open_scopes.back();
  open_scopes.pop_back();
  make_pending([&] { delete scope; });
}

// Python handles signals on its main thread alone, which after a fork is the one that forked.
unsigned long main_thread = 0;

void run_signal_handlers() {
  if (PyThread_get_thread_ident() != main_thread || Py_IsInitialized() == 0) return;
  const HeldGil held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void bind_scheduling(nb::module_& module) {
  module.def(
      "evaluate",
      [](const nb::args& tensors) { without_gil([all = *TensorsArg{tensors}] { evaluate(all); }); },
      nb::sig("def evaluate(*tensors: plica._core.Tensor) -> None"),
      R"(Makes pending tensors memory in one plan, so that work which they share is done once.

>>> x = plica.arange(1000.0)
>>> low, high = x - x.mean(), x + x.mean()
>>> plica.evaluate(low, high)
>>> low.is_pending
False
)");
  module.def("_enter_fuse", [] { open_scopes.push_back(new Fuse()); });
  module.def("_exit_fuse", exit_fuse);

  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
  detail::set_interrupt_check(run_signal_handlers);
  detail::set_long_work_notice(LibraryCall::release_gil);
}

}  // namespace plica::python
