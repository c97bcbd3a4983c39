// Between libhdf5, which is C and serves one thread, and plica's types and exceptions.
#pragma once

#include <hdf5.h>
#include <plica/dtype.h>
#include <plica/shape.h>

#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace plica::io::h5 {

// Every call of the library needs one. It also keeps the library from printing errors.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

// Throws what the library last complained of.
[[noreturn]] void fail_call();
template <class Result>
Result checked(Result result) {
  if (result < 0) fail_call();
  return result;
}

// Anything that the library has opened or made.
class Id {
 public:
  Id() = default;
  explicit Id(hid_t id) : id_(checked(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id();

  operator hid_t() const { return id_; }
  // Closes it, and throws if that fails.
  void close();

 private:
  hid_t id_ = -1;
};

// Runs `iterate` with a callback and its data, which pass each name and its facts on to `visit`.
template <class Facts, class Iterate, class Visit>
void for_each_name(const Iterate& iterate, const Visit& visit) {
  struct State {
    const Visit& visit;
    std::exception_ptr thrown;
  } state{visit, nullptr};
  const auto callback = [](hid_t, const char* name, const Facts* facts, void* data) -> herr_t {
    State& own = *static_cast<State*>(data);
    try {
      own.visit(name, *facts);
      return 0;
    } catch (...) {
      own.thrown = std::current_exception();
      return 1;
    }
  };
  const herr_t status = iterate(+callback, &state);
  if (state.thrown) std::rethrow_exception(state.thrown);
  checked(status);
}

// Without locks on the file, which would stop its writers.
Id file_access();

using Sizes = std::vector<hsize_t>;
inline Sizes sizes_of(const Shape& shape) { return {shape.begin(), shape.end()}; }
Shape shape_of(const Sizes& sizes);
Id space_of(const Shape& shape);

// As h5py has it, little-endian unless `is_big`. Throws `TypeError` if HDF5 has none.
Id type_of(DType dtype, bool is_big = false);
// An enumeration, unless there are no labels.
using Labels = std::map<std::string, Index>;
Id type_of(DType dtype, const Labels& labels);
Labels labels_of(hid_t enumeration);
// Throws `TypeError` if plica has none.
DType dtype_of(hid_t type);

}  // namespace plica::io::h5
