// Opening a maker's library at run time, so that plica works on machines without it.
#pragma once

#include <string>

namespace plica::gpu {

// It stays open until the process ends.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name);
  // The program itself, with the libraries that it is linked to.
  SharedLibrary();

  // Why it did not open, or the first function that `require` missed. Empty if all is well.
  const std::string& failure() const { return failure_; }

  // Leaves `function` null if the library has none of that name.
  template <class Function>
  void find(Function& function, const char* symbol) const {
    function = reinterpret_cast<Function>(address_of(symbol));
  }

  template <class Function>
  void require(Function& function, const char* symbol) {
    find(function, symbol);
    if (function == nullptr && failure_.empty()) failure_ = name_ + " lacks " + symbol;
  }

  void* address_of(const char* symbol) const;

 private:
  std::string name_;
  void* handle_;
  std::string failure_;
};

// A header may define a function's name as that of its current version, as in `cuMemAlloc_v2`.
#define PLICA_SYMBOL_OF(function) #function
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define PLICA_DECLARE_POINTER(function) decltype(&::function) function = nullptr;

}  // namespace plica::gpu
