// The formats that store arrays in chunks. A build without their libraries only tells them apart.
#pragma once

#include <plica/files.h>

#include <memory>
#include <string>
#include <string_view>

#include "io/reading.h"

namespace plica::io {

// Whether that is a folder with the metadata of an array or a group.
bool is_zarr(const std::string& path);
// The signature may follow a block of the user's.
bool is_hdf5(const OpenedFile& file);
bool is_tiff(std::string_view head);

Archive read_zarr(const std::string& path, const Request& request);
Archive read_hdf5(const std::shared_ptr<const OpenedFile>& file, const Request& request);
// Pages of one kind are a stack. Several stacks are the members "0", "1" and so on.
Archive read_tiff(const std::shared_ptr<const OpenedFile>& file, const Request& request);
// The TIFF files of a folder as one array, in the order of the numbers in their names.
bool has_slices(const std::string& folder);
Archive read_slices(const std::string& folder, const Request& request);

// Throws unless a Zarr store of that version may take that name: it must remove nothing of another
// kind, and suit any group around it.
void check_replaceable(const std::string& path, bool by_lone_array, int version);

// TIFF takes only a lone array, HDF5 only other archives, and Zarr both. The checks throw as
// writing would before it begins.
void check_zarr(const std::string& path, const Archive& archive, const SaveOptions& options);
void check_hdf5(const std::string& path, const Archive& archive, const SaveOptions& options);
void check_tiff(const std::string& path, const Archive& archive, const SaveOptions& options);
SavedFiles write_zarr(const std::string& path, const Archive& archive, const SaveOptions& options);
SavedFiles write_hdf5(const std::string& path, const Archive& archive, const SaveOptions& options);
SavedFiles write_tiff(const std::string& path, const Archive& archive, const SaveOptions& options);

}  // namespace plica::io
