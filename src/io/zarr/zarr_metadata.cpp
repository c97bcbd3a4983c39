#include "io/zarr/zarr_metadata.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/fail.h"
#include "base/kinds.h"
#include "base/shapes.h"
#include "base/text.h"
#include "io/chunked/fill_value.h"
#include "io/npy/npy_header.h"
#include "io/stored.h"

namespace plica::io {
namespace {

constexpr const char* kAxesAttribute = "_ARRAY_DIMENSIONS";
constexpr std::string_view kKnownFields =
    " zarr_format node_type shape data_type chunk_grid chunk_key_encoding fill_value codecs "
    "attributes dimension_names storage_transformers ";

// Null if it is not there.
const Json& field(const Json& object, const char* key) {
  static const Json kNull;
  return object.contains(key) ? object[key] : kNull;
}

[[noreturn]] void fail_field(const char* key, const Json& value) {
  fail("its metadata is damaged: {} is {}", key, in_quotes_shortened(json_text(value)));
}

[[noreturn]] void refuse_feature(const char* what, const std::string& name) {
  fail<TypeError>("it uses the {} {}, which plica lacks; write it again without", what,
                  in_quotes_shortened(name));
}

Shape sizes_in(const Json& object, const char* key) {
  const Json& list = field(object, key);
  if (!list.is_array() || list.size() > kMaxRank) fail_field(key, list);
  Shape sizes;
  for (const Json& size : list) {
    if (!size.is_number_unsigned() || size.get<std::uint64_t>() > std::numeric_limits<Index>::max())
      fail_field(key, list);
    sizes.push_back(size.get<Index>());
  }
  return sizes;
}

// One of two words. The first counts if there is none.
bool is_second(const Json& object, const char* key, const char* first, const char* second) {
  const Json& value = field(object, key);
  if (!value.is_null() && value != first && value != second) fail_field(key, value);
  return value == second;
}

// An extension is its name, or an object with that and perhaps a configuration.
std::string name_of(const Json& extension, const char* key, const char* name_key = "name") {
  const Json& name = extension.is_string() ? extension : field(extension, name_key);
  if (!name.is_string()) fail_field(key, extension);
  return name.get<std::string>();
}

Codec codec_named(const std::string& name, const Json& configuration) {
  constexpr std::string_view kPrefix = "numcodecs.";
  const auto kind = Codec::named(name.substr(name.starts_with(kPrefix) ? kPrefix.size() : 0));
  if (!kind) refuse_feature("codec", name);
  if (kind != Codec::Kind::kShuffle) return {*kind};
  const Json& width = field(configuration, "elementsize");
  if (!width.is_null() && (!width.is_number_unsigned() || width > 1024))
    fail_field("elementsize", width);
  return {*kind, 0, width.is_null() ? 4 : std::max(width.get<int>(), 1)};
}

Axes axes_in_order(std::size_t rank) {
  Axes axes(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

void read_codecs(const Json& list, ZarrMetadata& array);

void read_sharding(const Json& configuration, ZarrMetadata& array) {
  array.has_shards = true;
  array.chunk = sizes_in(configuration, "chunk_shape");
  array.index_is_first = is_second(configuration, "index_location", "end", "start");
  ZarrMetadata index;
  index.has_shards = true;
  read_codecs(field(configuration, "index_codecs"), index);
  for (const Codec& codec : index.codecs) {
    if (codec.kind != Codec::Kind::kCrc32c)
      refuse_feature("index codec", std::string(codec.name()));
  }
  if (index.is_big_endian) refuse_feature("index codec", "bytes, big-endian");
  array.index_codecs = index.codecs;
  read_codecs(field(configuration, "codecs"), array);
}

void read_codecs(const Json& list, ZarrMetadata& array) {
  if (!list.is_array()) fail_field("codecs", list);
  bool has_bytes = false;
  for (const Json& codec : list) {
    const std::string name = name_of(codec, "codecs");
    const Json& configuration = field(codec, "configuration");
    if (name == "sharding_indexed") {
      if (array.has_shards || list.size() > 1)
        refuse_feature("codec", "sharding_indexed, within or beside another");
      return read_sharding(configuration, array);
    }
    if (name == "transpose" && !has_bytes) {
      const Axes earlier = array.order;
      array.order = sizes_in(configuration, "order");
      if (!std::ranges::is_permutation(array.order, earlier)) fail_field("codecs", list);
      for (Index& axis : array.order) axis = earlier[axis];
    } else if (name == "bytes" && !has_bytes) {
      array.is_big_endian = is_second(configuration, "endian", "little", "big");
      has_bytes = true;
    } else {
      array.codecs.push_back(codec_named(name, configuration));
      if (!has_bytes || array.codecs.size() > 16) fail_field("codecs", list);
    }
  }
  if (!has_bytes) fail_field("codecs", list);
}

std::optional<DType> dtype_named(const std::string& text) {
  for (const DType dtype : kDTypes) {
    if (text == name(dtype)) return dtype;
  }
  return std::nullopt;
}

Scalar fill_of(const Json& array, DType dtype) {
  const Json& value = field(array, "fill_value");
  const std::optional<Scalar> fill = fill_value_in(value, dtype);
  if (!fill) fail_field("fill_value", value);
  return *fill;
}

std::vector<std::string> names_in(const Json& list, std::size_t rank) {
  std::vector<std::string> names;
  if (!list.is_array() || list.size() != rank) return names;
  for (const Json& each : list) names.push_back(each.is_string() ? each.get<std::string>() : "");
  return names;
}

Json list_of(const Shape& sizes) { return std::vector<Index>(sizes.begin(), sizes.end()); }

Json extension(std::string_view name, const Json& configuration) {
  return {{"name", name}, {"configuration", configuration}};
}

Json configuration_of(const Codec& codec, int version) {
  if (codec.kind == Codec::Kind::kCrc32c) return Json::object();
  if (codec.kind == Codec::Kind::kZstd && version == 3)
    return {{"level", codec.level}, {"checksum", true}};
  if (codec.kind != Codec::Kind::kBlosc) return {{"level", codec.level}};
  Json blosc = {{"cname", "lz4"}, {"clevel", codec.level}, {"shuffle", 1}, {"blocksize", 0}};
  if (version == 3) blosc.update({{"shuffle", "shuffle"}, {"typesize", codec.width}});
  return blosc;
}

Json list_of(const Codecs& codecs) {
  Json list = Json::array({extension("bytes", {{"endian", "little"}})});
  for (const Codec& codec : codecs)
    list.push_back(extension(codec.name(), configuration_of(codec, 3)));
  return list;
}

std::map<std::string, Json> files_of_version_2(const ZarrMetadata& array) {
  Json attributes = object_of(array.attributes);
  const Json fill = array.has_fill ? json_of_fill(array.fill, true) : Json();
  if (array.fill_is_mask()) {
    attributes[kAxesAttribute] = array.axes;
    if (array.has_fill) attributes.erase(kMaskAttribute);
  }
  Json compressor;
  for (const Codec& codec : array.codecs) {
    compressor = configuration_of(codec, 2);
    compressor["id"] = codec.name();
  }
  return {{".zattrs", attributes},
          {".zarray",
           {{"zarr_format", 2},
            {"shape", list_of(array.shape)},
            {"chunks", list_of(array.chunk)},
            {"dtype", numpy_type_text(array.dtype)},
            {"compressor", compressor},
            {"fill_value", fill},
            {"order", "C"},
            {"filters", nullptr},
            {"dimension_separator", array.separator}}}};
}

}  // namespace

Json zarr_document(const File& file, const char* name) {
  if (file.size() > kLongestDirectory)
    fail("its {} has {} bytes, beyond the limit of {}", name, file.size(), kLongestDirectory);
  Json object = parse_json(file.read_some(0, kLongestDirectory), name);
  if (!object.is_object()) fail("its {} is damaged: it is no JSON object", name);
  return object;
}

ZarrMetadata ZarrMetadata::of_version_2(const Json& array, const Json& attributes) {
  if (field(array, "zarr_format") != 2) fail_field("zarr_format", field(array, "zarr_format"));
  ZarrMetadata result;
  result.version = 2;
  const Json& type = field(array, "dtype");
  if (type.is_array()) refuse_feature("structured type", json_text(type));
  const std::string text = name_of(type, "dtype");
  const std::optional<DType> named = dtype_named(text);
  result.dtype = named ? *named : numpy_type_in(text);
  result.is_big_endian = text.starts_with('>');
  result.shape = sizes_in(array, "shape");
  result.shard = result.chunk = sizes_in(array, "chunks");
  result.order = axes_in_order(result.shape.size());
  if (is_second(array, "order", "C", "F")) std::ranges::reverse(result.order);
  Json codecs = field(array, "filters");
  if (!codecs.is_null() && (!codecs.is_array() || codecs.size() > 16))
    fail_field("filters", codecs);
  if (const Json& last = field(array, "compressor"); !last.is_null()) codecs.push_back(last);
  for (const Json& codec : codecs) {
    const std::string name = name_of(codec, "compressor", "id");
    // numcodecs may put this checksum first.
    if (name == "crc32c") refuse_feature("codec", name);
    result.codecs.push_back(codec_named(name, codec));
  }
  result.fill = fill_of(array, result.dtype);
  result.has_fill = !field(array, "fill_value").is_null();
  result.has_prefix = false;
  result.separator = is_second(array, "dimension_separator", ".", "/") ? "/" : ".";
  result.attributes = attributes_in(attributes);
  result.axes = names_in(field(attributes, kAxesAttribute), result.shape.size());
  if (result.fill_is_mask() && result.attributes.erase(kAxesAttribute) > 0 && result.has_fill)
    result.attributes[kMaskAttribute] = {json_text(json_of_fill(result.fill, false))};
  return result;
}

ZarrMetadata ZarrMetadata::of_version_3(const Json& array) {
  ZarrMetadata result;
  for (const auto& [key, value] : array.items()) {
    if (kKnownFields.find(' ' + key + ' ') == std::string_view::npos &&
        field(value, "must_understand") != false) {
      refuse_feature("extension", key);
    }
  }
  for (const Json& each : field(array, "storage_transformers"))
    refuse_feature("storage transformer", name_of(each, "storage_transformers"));
  const std::string type = name_of(field(array, "data_type"), "data_type");
  const std::optional<DType> dtype = dtype_named(type);
  if (!dtype)
    fail<TypeError>("it has the type {}, which plica cannot hold", in_quotes_shortened(type));
  result.dtype = *dtype;
  result.shape = sizes_in(array, "shape");
  const Json& grid = field(array, "chunk_grid");
  if (name_of(grid, "chunk_grid") != "regular") refuse_feature("grid", name_of(grid, "chunk_grid"));
  result.shard = result.chunk = sizes_in(field(grid, "configuration"), "chunk_shape");
  result.order = axes_in_order(result.shape.size());
  read_codecs(field(array, "codecs"), result);
  result.fill = fill_of(array, result.dtype);

  const Json& keys = field(array, "chunk_key_encoding");
  const std::string encoding = name_of(keys, "chunk_key_encoding");
  if (encoding != "default" && encoding != "v2") refuse_feature("key encoding", encoding);
  result.has_prefix = encoding == "default";
  const char* const usual = result.has_prefix ? "/" : ".";
  const char* const other = result.has_prefix ? "." : "/";
  result.separator =
      is_second(field(keys, "configuration"), "separator", usual, other) ? other : usual;

  Json attributes = field(array, "attributes");
  if (attributes.contains(kMaskAttribute))
    attributes[kMaskAttribute] = mask_from_version_3(attributes[kMaskAttribute], result.dtype);
  result.attributes = attributes_in(attributes);
  result.axes = names_in(field(array, "dimension_names"), result.shape.size());
  return result;
}

std::map<std::string, Json> ZarrMetadata::files() const {
  if (version == 2) return files_of_version_2(*this);
  Json list = list_of(codecs);
  if (has_shards) {
    list = Json::array({extension("sharding_indexed", {{"chunk_shape", list_of(chunk)},
                                                       {"codecs", list},
                                                       {"index_codecs", list_of(index_codecs)},
                                                       {"index_location", "end"}})});
  }
  Json own = object_of(attributes);
  if (own.contains(kMaskAttribute))
    own[kMaskAttribute] = mask_to_version_3(own[kMaskAttribute], dtype);
  Json array = {{"zarr_format", 3},
                {"node_type", "array"},
                {"shape", list_of(shape)},
                {"data_type", name(dtype)},
                {"chunk_grid", extension("regular", {{"chunk_shape", list_of(shard)}})},
                {"chunk_key_encoding", extension("default", {{"separator", separator}})},
                {"fill_value", json_of_fill(fill, true)},
                {"codecs", list},
                {"attributes", own}};
  if (!axes.empty()) array["dimension_names"] = axes;
  return {{"zarr.json", array}};
}

std::map<std::string, Json> ZarrMetadata::group_files(int version, const Attributes& attributes) {
  if (version == 2) return {{".zgroup", {{"zarr_format", 2}}}, {".zattrs", object_of(attributes)}};
  return {{"zarr.json",
           {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", object_of(attributes)}}}};
}

std::string ZarrMetadata::key_of(const Indices& place) const {
  const std::string numbers = joined(place, separator, [](Index i) { return std::to_string(i); });
  if (place.empty()) return has_prefix ? "c" : "0";
  return has_prefix ? 'c' + separator + numbers : numbers;
}

}  // namespace plica::io
