// What the end of a path says about the format to write.
#pragma once

#include <plica/detail/files.h>

#include <string>
#include <string_view>

namespace plica::io {

inline constexpr std::string_view kSafetensorsEnding = ".safetensors";
inline constexpr std::string_view kIndexEnding = ".index.json";

std::string without_index_ending(const std::string& path);

bool names_npz(const std::string& path);
// A single file, or an index of shards.
bool names_safetensors(const std::string& path);
bool names_hdf5(const std::string& path);
bool names_tiff(const std::string& path);
using detail::names_an_archive, detail::names_zarr;

// Any other path gets npy. Throws if its ending would pass that off as another format.
void check_ending(const std::string& path);

}  // namespace plica::io
