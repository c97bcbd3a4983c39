#include "io/hdf5/hdf5_attributes.h"

#include <plica/scalar.h>

#include <algorithm>
#include <cstring>

#include "base/shapes.h"
#include "base/text.h"
#include "io/chunked/attributes.h"
#include "io/chunked/fill_value.h"
#include "io/chunked/travel.h"
#include "io/stored.h"

plica::detail::Hdf5Value::~Hdf5Value() {
  const io::h5::Lock lock;
  if (!bytes.empty()) H5Dvlen_reclaim(type, space, H5P_DEFAULT, bytes.data());
}

namespace plica::io::h5 {
namespace {

constexpr std::string_view kBookkeeping =
    " DIMENSION_LIST DIMENSION_LABELS REFERENCE_LIST _Netcdf4Dimid _Netcdf4Coordinates "
    "_NCProperties _nc3_strict ";

Json strings_in(const detail::Hdf5Value& value) {
  Json list = Json::array();
  const bool is_variable = checked(H5Tis_variable_str(value.type)) > 0;
  const std::size_t width = H5Tget_size(value.type);
  for (std::size_t at = 0; at < value.bytes.size(); at += width) {
    const char* text = &value.bytes[at];
    if (is_variable) std::memcpy(static_cast<void*>(&text), &value.bytes[at], sizeof text);
    list.push_back(text == nullptr
                       ? ""
                       : std::string(text, is_variable ? std::strlen(text) : strnlen(text, width)));
  }
  return list;
}

Json numbers_in(hid_t attribute, hid_t type, Index count) {
  const DType dtype = dtype_of(type);
  if (kind(dtype) == Kind::Complex) fail<TypeError>("JSON has no complex numbers");
  std::vector<std::byte> bytes(count * itemsize(dtype));
  checked(H5Aread(attribute, type_of(dtype), bytes.data()));
  Json list = Json::array();
  for (Index i = 0; i < count; ++i)
    list.push_back(json_of_fill(Scalar(dtype, &bytes[i * itemsize(dtype)]), false));
  return list;
}

// netCDF stores a number as a list of one.
Json json_in(hid_t attribute, const detail::Hdf5Value& value) {
  const hid_t space = value.space;
  const bool is_text = H5Tget_class(value.type) == H5T_STRING;
  const Index count = checked(H5Sget_simple_extent_npoints(space));
  if (count == 0) return is_text ? Json("") : Json::array();
  Json list = is_text ? strings_in(value) : numbers_in(attribute, value.type, count);
  Sizes sizes(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  if (count == 1 && sizes.size() < 2) return list[0];
  for (; sizes.size() > 1; sizes.pop_back()) {
    Json rows = Json::array();
    for (std::size_t i = 0; i < list.size(); ++i)
      rows[i / sizes.back()].push_back(std::move(list[i]));
    list = std::move(rows);
  }
  return list;
}

// None if it has no meaning outside its file, or is too large.
std::optional<Attribute> read_attribute(hid_t object, const char* name) {
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  const auto value = std::make_shared<detail::Hdf5Value>();
  value->type = Id(H5Tcopy(Id(H5Aget_type(attribute))));
  value->space = Id(H5Aget_space(attribute));
  const Index count = checked(H5Sget_simple_extent_npoints(value->space));
  const auto width = static_cast<Index>(H5Tget_size(value->type));
  if (H5Tdetect_class(value->type, H5T_REFERENCE) != 0 ||
      count > kLongestDirectory / std::max<Index>(width, 8))
    return std::nullopt;
  std::string bytes(count * width, '\0');
  if (count > 0) checked(H5Aread(attribute, value->type, bytes.data()));
  value->bytes = std::move(bytes);
  try {
    return Attribute{json_text(json_in(attribute, *value)), value,
                     H5Tget_class(value->type) == H5T_ENUM && dtype_of(value->type) != bool_};
  } catch (const TypeError&) {
    return Attribute{"", value};
  }
}

// The elements of nested lists, if those form an array of that shape.
bool flatten(const Json& value, const Shape& shape, std::size_t axis,
             std::vector<const Json*>& flat) {
  if (axis == shape.size()) {
    flat.push_back(&value);
    return value.is_primitive() && !value.is_null();
  }
  return value.is_array() && std::ssize(value) == shape[axis] &&
         std::ranges::all_of(
             value, [&](const Json& each) { return flatten(each, shape, axis + 1, flat); });
}

void put(hid_t object, const std::string& name, hid_t type, hid_t space, const void* data) {
  Id attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(space) > 0) checked(H5Awrite(attribute, type, data));
  attribute.close();
}

void put_strings(hid_t object, const std::string& name, const Shape& shape,
                 const std::vector<const Json*>& flat) {
  std::vector<const char*> texts;
  for (const Json* const each : flat) {
    const auto& text = each->get_ref<const std::string&>();
    if (text.find('\0') != std::string::npos) fail("HDF5's strings cannot hold a null byte");
    texts.push_back(text.c_str());
  }
  const Id type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, H5T_VARIABLE));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  put(object, name, type, space_of(shape), texts.data());
}

// Whether all the elements are values of that type.
bool put_numbers(hid_t object, const std::string& name, const Shape& shape,
                 const std::vector<const Json*>& flat, DType dtype) {
  std::string bytes;
  for (const Json* const each : flat) {
    const std::optional<Scalar> value =
        each->is_string() ? std::nullopt : fill_value_in(*each, dtype);
    if (!value) return false;
    bytes.append(static_cast<const char*>(value->data()), itemsize(dtype));
  }
  put(object, name, type_of(dtype), space_of(shape), bytes.data());
  return true;
}

void write_json(hid_t object, const std::string& name, const Json& value,
                std::optional<DType> own) {
  Shape shape;
  for (const Json* inner = &value; inner->is_array(); inner = &inner->front()) {
    shape.push_back(std::ssize(*inner));
    if (inner->empty()) break;
  }
  if (std::vector<const Json*> flat; flatten(value, shape, 0, flat)) {
    const auto all = [&](auto is) { return !flat.empty() && std::ranges::all_of(flat, is); };
    if (all(&Json::is_string)) return put_strings(object, name, shape, flat);
    const auto put_as = [&](DType dtype) { return put_numbers(object, name, shape, flat, dtype); };
    if (own && std::ranges::count(kMissingValueAttributes, name) > 0 && put_as(*own)) return;
    if (all(&Json::is_boolean) && put_as(bool_)) return;
    if (all(&Json::is_number_integer) && (put_as(int64) || put_as(uint64))) return;
    if (put_as(float64)) return;
  }
  const Json text = json_text(value);
  put_strings(object, name, {}, {&text});
}

}  // namespace

std::string text_attribute(hid_t object, const char* name) {
  if (checked(H5Aexists(object, name)) == 0) return "";
  const std::string json = read_attribute(object, name).value_or(Attribute()).json;
  return json.starts_with('"') ? Json::parse(json).get<std::string>() : "";
}

Details attributes_of(hid_t object) {
  Details details;
  for_each_name<H5A_info_t>(
      [&](auto callback, void* data) {
        return H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, callback, data);
      },
      [&](const std::string& name, const H5A_info_t& /*facts*/) {
        if (kBookkeeping.find(' ' + name + ' ') != std::string_view::npos) return;
        if (std::optional<Attribute> attribute = read_attribute(object, name.c_str())) {
          details.attributes[name] = std::move(*attribute);
        } else {
          details.unread.push_back(name);
        }
      });
  set_aside_broken_text(details);
  return details;
}

void write_attributes(hid_t object, const Attributes& attributes, std::optional<DType> dtype) {
  for (const auto& [name, value] : attributes) {
    in_context([&] { return "the attribute " + in_quotes_shortened(name); },
               [&] {
                 const auto& own = value.hdf5;
                 own ? put(object, name, own->type, own->space, own->bytes.data())
                     : write_json(object, name, parse_json(value.json, "attribute"), dtype);
               });
  }
}

}  // namespace plica::io::h5
