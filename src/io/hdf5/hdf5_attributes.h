// HDF5's attributes as JSON, and back. The caller holds the library's lock.
#pragma once

#include <plica/archive.h>

#include "io/hdf5/library.h"

namespace plica::io::h5 {

// Fills the attributes and the names of those that JSON cannot hold. Those with which HDF5 and
// netCDF keep their own books are left out.
Details attributes_of(hid_t object);
// The string attribute of that name, or "".
std::string text_attribute(hid_t object, const char* name);

// A value that is no number or string, nor a list of just one of those, is written as JSON text.
// `dtype` is that of the dataset, which netCDF wants for the values that mark missing data.
void write_attributes(hid_t object, const Attributes& attributes, std::optional<DType> dtype);

}  // namespace plica::io::h5
