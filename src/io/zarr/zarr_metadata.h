// The JSON that describes an array, in versions 2 and 3 of Zarr.
#pragma once

#include <plica/archive.h>

#include <string>

#include "base/file.h"
#include "io/chunked/attributes.h"
#include "io/chunked/codecs.h"

namespace plica::io {

// Both numbers in a shard's index, for a chunk that the shard lacks.
inline constexpr std::uint64_t kMissingChunk = ~std::uint64_t{0};

// The object in a file of metadata, which has that name.
Json zarr_document(const File& file, const char* name);

struct ZarrMetadata {
  // These throw `TypeError` for a type, codec or extension that plica lacks.
  static ZarrMetadata of_version_2(const Json& array, const Json& attributes);
  static ZarrMetadata of_version_3(const Json& array);
  // The files of the array's folder, by name. Its axes are in order, and little-endian.
  std::map<std::string, Json> files() const;
  static std::map<std::string, Json> group_files(int version, const Attributes& attributes);

  // Whether xarray reads the fill value as the attribute `_FillValue`, as it does in version 2.
  bool fill_is_mask() const { return version == 2 && axes.size() == shape.size(); }

  // The file of the chunk or shard at that place, within the array's folder.
  std::string key_of(const Indices& place) const;

  int version = 3;
  DType dtype = uint8;
  Shape shape;
  Shape chunk;
  Shape shard;  // The same as `chunk` without shards.
  Axes order;   // The axis of the array that each axis of a stored chunk is.
  bool is_big_endian = false;
  Codecs codecs;
  Scalar fill = 0;       // Of `dtype`.
  bool has_fill = true;  // Version 2 may have none, which reads as zero.

  bool has_shards = false;
  bool index_is_first = false;
  Codecs index_codecs;

  bool has_prefix = true;  // Whether keys begin with "c".
  std::string separator = "/";

  std::vector<std::string> axes;
  Attributes attributes;
};

}  // namespace plica::io
