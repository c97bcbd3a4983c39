// The values that stand for missing chunks and missing data.
#pragma once

#include <plica/archive.h>

#include <optional>

#include "io/chunked/attributes.h"

namespace plica::io {

// xarray masks the elements that equal this attribute. Version 2 keeps it as the array's fill
// value, and version 3 among the attributes, where a float is the base64 of its eight bytes.
inline constexpr const char* kMaskAttribute = "_FillValue";
Json mask_to_version_3(const Json& value, DType dtype);
Json mask_from_version_3(const Json& value, DType dtype);
// These have the array's own type.
inline constexpr const char* kMissingValueAttributes[] = {kMaskAttribute, "missing_value"};

// None unless it is a value of that type. Null is zero.
std::optional<Scalar> fill_value_in(const Json& value, DType dtype);
// The array's fill value, or else the value that xarray masks, if it has either.
std::optional<Scalar> fill_value_of(const Details& details, DType dtype);
// As an attribute, or with `is_strict` as a fill value, which has strings for NaN and infinities.
Json json_of_fill(const Scalar& value, bool is_strict);

}  // namespace plica::io
