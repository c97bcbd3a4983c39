// What the command needs of paths and files, beyond <plica/files.h>.
#pragma once

#include <plica/files.h>

#include <optional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace plica::detail {

// The path of standard input or output.
inline constexpr std::string_view kStandardStream = "-";

// The descriptor that a path such as /dev/stdin or /dev/fd/3 stands for. "-" is `standard`.
std::optional<int> descriptor_named(std::string_view path, int standard);

// Whether `save` takes only an archive for that path, and not a tensor.
bool names_an_archive(const std::string& path);
// Zarr takes both. A store that exists needs no ending.
bool names_zarr(const std::string& path);

// Saves the one member of the archive as `save` does a tensor.
SavedFiles save_lone(const std::string& path, const Archive& archive, const SaveOptions& options);

// "left out ...", with the first few phrases of `left_out`.
std::string left_out_note(const SavedFiles& files);

// Has `fill` write a Zarr array into a new folder, which then takes the path as in `save`.
void build_zarr(const std::string& path, int version,
                const std::function<void(const std::string& folder)>& fill);

// Like `open_archive`, but the dtype, shape and offset count only if the file does not tell them.
Archive open_as_needed(const std::string& path, const OpenOptions& options);

// "4096", "256MiB", "1.5GB". Throws `ValueError` for other text.
Index parse_bytes(std::string_view text);

// Writes a file of any format as `save` does: whole or not at all, or to a pipe.
void save_bytes(const std::string& path, std::string_view bytes);

}  // namespace plica::detail
#pragma GCC visibility pop
