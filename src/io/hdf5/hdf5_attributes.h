// HDF5's attributes, as they are and as JSON. The caller holds the library's lock.
#pragma once

#include <plica/archive.h>

#include "io/hdf5/library.h"

// The bytes are as the library reads them, so those of variable length point to its memory.
struct plica::detail::Hdf5Value {
  Hdf5Value() = default;
  Hdf5Value(const Hdf5Value&) = delete;
  Hdf5Value& operator=(const Hdf5Value&) = delete;
  ~Hdf5Value();

  io::h5::Id type;
  io::h5::Id space;
  std::string bytes;
};

namespace plica::io::h5 {

// Fills the attributes, and the names of those that refer into their file or are too large. Those
// with which HDF5 and netCDF keep their own books are left out.
Details attributes_of(hid_t object);
// The string attribute of that name, or "".
std::string text_attribute(hid_t object, const char* name);

// Of JSON, what is no number or string, nor a list of just one of those, is written as its text.
// `dtype` is that of the dataset, which netCDF wants for the values that mark missing data.
void write_attributes(hid_t object, const Attributes& attributes, std::optional<DType> dtype);

}  // namespace plica::io::h5
