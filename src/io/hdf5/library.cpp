#include "io/hdf5/library.h"

#include <pthread.h>

#include <cstdlib>
#include <limits>
#include <new>

#include "base/fail.h"
#include "base/kinds.h"
#include "base/os_error.h"
#include "base/text.h"

namespace plica::io::h5 {
namespace {

// At exit, the library would crash on a file that a full disk kept it from closing. A fork must
// not copy it in the middle of a call.
std::recursive_mutex& library_mutex() {
  static std::recursive_mutex* const mutex = [] {
    H5dont_atexit();
    pthread_atfork([] { library_mutex().lock(); }, [] { library_mutex().unlock(); },
                   [] { new (&library_mutex()) std::recursive_mutex; });
    return new std::recursive_mutex;
  }();
  return *mutex;
}

Id half_type(int exponent_bits) {
  Id type(H5Tcopy(H5T_IEEE_F32LE));
  const int mantissa_bits = 15 - exponent_bits;
  checked(H5Tset_fields(type, 15, mantissa_bits, exponent_bits, 0, mantissa_bits));
  checked(H5Tset_size(type, 2));
  checked(H5Tset_ebias(type, (1 << (exponent_bits - 1)) - 1));
  return type;
}

Id number_type(DType dtype) {
  if (dtype == float16 || dtype == bfloat16) return half_type(dtype == float16 ? 5 : 8);
  if (dtype == float32 || dtype == float64)
    return Id(H5Tcopy(dtype == float32 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE));
  if (!is_integer(dtype)) fail<TypeError>("HDF5 has no {}; cast it, or save as Zarr", name(dtype));
  Id type(H5Tcopy(kind(dtype) == Kind::Signed ? H5T_STD_I64LE : H5T_STD_U64LE));
  checked(H5Tset_size(type, itemsize(dtype)));
  return type;
}

bool has_members(hid_t type, const char* first, const char* second) {
  return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, first) >= 0 &&
         H5Tget_member_index(type, second) >= 0;
}

[[noreturn]] void refuse_type(std::string_view family) {
  fail<TypeError>("it has {} type, which plica cannot hold; convert it with h5py, or drop it",
                  family);
}

DType dtype_with(Kind family, std::size_t bytes) {
  for (const DType dtype : kDTypes) {
    if (kind(dtype) == family && std::cmp_equal(itemsize(dtype), bytes) && is_numpy_type(dtype))
      return dtype;
  }
  refuse_type(fmt::format("a {}-byte number", bytes));
}

}  // namespace

Lock::Lock() : lock_(library_mutex()) {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Lock::~Lock() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

void fail_call() {
  std::string cause;
  const auto keep_first = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 1;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  constexpr std::string_view kCode = "errno = ";
  if (const std::size_t at = cause.find(kCode); at != std::string::npos)
    fail_os("libhdf5 cannot use it",
            static_cast<int>(std::strtol(&cause[at + kCode.size()], nullptr, 10)));
  if (cause.find("version") != std::string::npos) {
    fail(
        "it is damaged, or newer than this libhdf5 {}.{} ({}); in h5py, write it with "
        "libver=\"v110\"",
        H5_VERS_MAJOR, H5_VERS_MINOR, in_quotes(cause));
  }
  fail("it is damaged or unusual: libhdf5 says {}", in_quotes(cause));
}

Id::~Id() {
  if (id_ < 0) return;
  const Lock lock;
  H5Idec_ref(id_);
}

void Id::close() { checked(H5Idec_ref(std::exchange(id_, -1))); }

Id file_access() {
  Id access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(access, false, true));
  return access;
}

Shape shape_of(const Sizes& sizes) {
  Shape shape;
  for (const hsize_t size : sizes) {
    if (size > std::numeric_limits<Index>::max()) fail("it is damaged: it has a size of {}", size);
    shape.push_back(static_cast<Index>(size));
  }
  return shape;
}

Id space_of(const Shape& shape) {
  return Id(H5Screate_simple(static_cast<int>(shape.size()), sizes_of(shape).data(), nullptr));
}

Id type_of(DType dtype, bool is_big) {
  if (dtype == bool_) {
    Id type(H5Tenum_create(H5T_STD_I8LE));
    for (const std::int8_t value : {0, 1})
      checked(H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value));
    return type;
  }
  Id part = number_type(real_type(dtype));
  if (is_big) checked(H5Tset_order(part, H5T_ORDER_BE));
  if (kind(dtype) != Kind::Complex) return part;
  Id both(H5Tcreate(H5T_COMPOUND, itemsize(dtype)));
  checked(H5Tinsert(both, "r", 0, part));
  checked(H5Tinsert(both, "i", itemsize(dtype) / 2, part));
  return both;
}

// The first bytes of a little-endian number are the same in any narrower type.
Id type_of(DType dtype, const Labels& labels) {
  if (labels.empty()) return type_of(dtype);
  Id type(H5Tenum_create(type_of(dtype)));
  for (const auto& [label, value] : labels) checked(H5Tenum_insert(type, label.c_str(), &value));
  return type;
}

Labels labels_of(hid_t enumeration) {
  const Id base(H5Tget_super(enumeration));
  const hid_t wide = H5Tget_sign(base) == H5T_SGN_NONE ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
  Labels labels;
  for (int i = 0; i < checked(H5Tget_nmembers(enumeration)); ++i) {
    Index value = 0;
    checked(H5Tget_member_value(enumeration, i, &value));
    checked(H5Tconvert(base, wide, 1, &value, nullptr, H5P_DEFAULT));
    char* const label = H5Tget_member_name(enumeration, i);
    if (label == nullptr) fail_call();
    labels[label] = value;
    H5free_memory(label);
  }
  return labels;
}

DType dtype_of(hid_t type) {
  const std::size_t bytes = H5Tget_size(type);
  switch (checked(H5Tget_class(type))) {
    case H5T_INTEGER:
      return dtype_with(H5Tget_sign(type) == H5T_SGN_NONE ? Kind::Unsigned : Kind::Signed, bytes);
    case H5T_FLOAT:
      return bytes == 2 && H5Tget_ebias(type) == 127 ? bfloat16 : dtype_with(Kind::Float, bytes);
    case H5T_ENUM:
      return bytes == 1 && has_members(type, "FALSE", "TRUE") ? bool_
                                                              : dtype_of(Id(H5Tget_super(type)));
    case H5T_COMPOUND:
      if (!has_members(type, "r", "i") || H5Tget_member_class(type, 0) != H5T_FLOAT ||
          H5Tget_member_class(type, 1) != H5T_FLOAT) {
        refuse_type("a structured");
      }
      return dtype_with(Kind::Complex, bytes);
    case H5T_STRING:
      refuse_type("a string");
    case H5T_VLEN:
      refuse_type("a variable-length");
    case H5T_REFERENCE:
      refuse_type("a reference");
    default:
      refuse_type("an opaque, array, bit field or time");
  }
}

}  // namespace plica::io::h5
