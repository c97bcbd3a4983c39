// The input is an array's zarr.json or .zarray. Without files, this is much faster than a store.
#include "io/zarr/zarr_metadata.h"

#include "base/kinds.h"
#include "fuzzer.h"

namespace plica::testing {
namespace {

io::ZarrMetadata metadata_in(const io::Json& array, const io::Json& attributes) {
  return array.contains("node_type") ? io::ZarrMetadata::of_version_3(array)
                                     : io::ZarrMetadata::of_version_2(array, attributes);
}

}  // namespace

void fuzz(std::string_view input) {
  io::Json document;
  if (!accepts([&] { document = io::parse_json(input, "input"); }) || !document.is_object()) return;
  io::ZarrMetadata array;
  if (!accepts([&] { array = metadata_in(document, document); })) return;
  require(array.order.size() == array.shape.size(), "the order is not of the axes");
  require(array.fill.dtype() == array.dtype, "the fill value has another type");

  // plica writes only some of the codecs and types that it reads.
  array.codecs.clear();
  if (array.version == 2 && !is_numpy_type(array.dtype)) return;
  std::map<std::string, io::Json> files = array.files();
  const std::string text = io::json_text(files[array.version == 2 ? ".zarray" : "zarr.json"]);
  const io::ZarrMetadata again = metadata_in(io::parse_json(text, "output"), files[".zattrs"]);
  require(again.dtype == array.dtype && again.shape == array.shape && again.chunk == array.chunk &&
              again.axes == array.axes,
          "writing it has changed it");
}

}  // namespace plica::testing
