// Chooses the format by the path's ending, and puts the file's name into every error.
#include <plica/detail/files.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "base/checked.h"
#include "base/file_attributes.h"
#include "base/os_error.h"
#include "base/output_folder.h"
#include "io/chunked/formats.h"
#include "io/endings.h"
#include "io/npy/npy.h"
#include "io/npz/npz.h"
#include "io/paths.h"
#include "io/safetensors/checkpoint.h"
#include "io/safetensors/safetensors.h"
#include "io/safetensors/shards.h"
#include "io/saving.h"
#include "io/stored.h"

namespace plica {
namespace {

using io::names_npz;
using io::names_safetensors;
using io::Saving;

constexpr Index kLeastMemory = Index{64} << 10;

struct ChunkedFormat {
  bool (*is_named)(const std::string& path);
  void (*check)(const std::string& path, const Archive& archive, const SaveOptions& options);
  SavedFiles (*write)(const std::string& path, const Archive& archive, const SaveOptions& options);
};
constexpr ChunkedFormat kChunkedFormats[] = {{io::names_zarr, io::check_zarr, io::write_zarr},
                                             {io::names_hdf5, io::check_hdf5, io::write_hdf5},
                                             {io::names_tiff, io::check_tiff, io::write_tiff}};

// Null for the other formats.
const ChunkedFormat* chunked_format_of(const std::string& path) {
  for (const ChunkedFormat& format : kChunkedFormats) {
    if (format.is_named(path)) return &format;
  }
  return nullptr;
}

// A shell completes the name of a folder with a slash.
std::string without_slash(const std::string& path) {
  return path.substr(0, path.size() - (path.ends_with('/') ? 1 : 0));
}

// Its one member under the name "".
Archive as_lone(Archive archive) {
  const Member member = archive.member(archive.names().at(0));
  archive.clear();
  archive.set("", member);
  return archive;
}

// Only HDF5 has a use for what netCDF stores besides its variables.
Archive as_written(const std::string& path, const Archive& archive) {
  return io::names_hdf5(path) ? archive : io::variables_of(archive);
}

// For a format that has no attributes or names of axes.
std::vector<std::string> all_details_in(const Archive& archive) {
  io::Losses losses;
  losses.compare(archive, {});
  for (const std::string& name : archive.names())
    losses.compare(name, archive.member(name).details(), {});
  return std::move(losses.phrases);
}

void check_options(const std::string& path, const SaveOptions& options) {
  io::check_ending(path);
  if (options.memory < kLeastMemory) {
    fail("the memory to work in is {} bytes; give it at least {}", options.memory,
         byte_count(kLeastMemory));
  }
  const bool is_chunked = chunked_format_of(path) != nullptr;
  if (options.compress && !names_npz(path) && !is_chunked)
    fail(
        "only npz, Zarr, HDF5 and TIFF can be compressed; end the name in .npz, .zarr, .h5 or "
        ".tif");
  if (options.compress && names_npz(path) && options.compress.codec != Compression::kUsual)
    fail("npz has just one way to compress, so name no codec such as {}",
         in_quotes(options.compress.codec));
  if (options.chunks && !io::names_zarr(path) && !io::names_hdf5(path))
    fail("only Zarr and HDF5 take chunks; end the name in .zarr or .h5");
  if ((options.shards || options.zarr_format != 3) && !io::names_zarr(path))
    fail("the shape of shards and the version are for Zarr; end the name in .zarr");
  if (options.order == Order::F && is_chunked)
    fail("plica writes that format row-major; transpose the tensors, or save as npy or npz");
  if (options.shard_size && !names_safetensors(path))
    fail("only safetensors has shards; end the name in .safetensors");
  if (options.shard_size.value_or(1) < 1)
    fail("the shard size is {}; give a positive one", options.shard_size.value_or(0));
  if (options.order == Order::F && names_safetensors(path)) {
    fail("safetensors is always row-major; transpose the tensors, or save as npz");
  }
}

// What saving an archive comes to, once all that can be has been checked.
struct Job {
  Job(const std::string& path, const Archive& archive, const SaveOptions& options)
      : files{{path, archive}} {
    io::check_ending(path);
    if (!io::names_an_archive(path))
      fail("named tensors need an archive; end the name in .npz, .safetensors, .zarr or .h5");
    if (archive.size() > io::kMostMembers)
      fail("there are {} tensors, beyond the limit of {}", archive.size(), io::kMostMembers);
    check_options(path, options);
    if (names_npz(path)) {
      bytes = io::npz_bytes(archive, options);
      return;
    }
    for (const std::string& name : archive.names())
      bytes = checked_add("its size", bytes, archive.member(name).describe().bytes);
    const std::string whole = io::without_index_ending(path);
    if (std::error_code ignored; !std::filesystem::is_other(path, ignored)) checkpoint = whole;
    if (options.shard_size || whole != path) {
      files = io::split_into_shards(whole, archive, options.shard_size.value_or(bytes));
      index = whole + std::string(io::kIndexEnding);
    }
    for (const io::Shard& file : files) io::safetensors_start(file.archive);
  }

  SavedFiles report(const Archive& archive) const {
    std::vector<std::string> paths;
    paths.reserve(files.size() + 1);
    for (const io::Shard& file : files) paths.push_back(file.path);
    if (!index.empty()) paths.push_back(index);
    return checkpoint.empty() ? SavedFiles{paths, {}, {}}
                              : io::files_to_replace(checkpoint, paths, archive);
  }

  std::vector<io::Shard> files;
  std::string index;
  std::string checkpoint;  // Empty for npz, and for a pipe.
  Index bytes = 0;
};

}  // namespace

void detail::save_bytes(const std::string& path, std::string_view bytes) {
  io::naming_the_file("save", path, [&] {
    Workspace workspace(SaveOptions().memory, {}, 0, nullptr);
    io::Output output(path, workspace);
    output.write(bytes);
    output.flush();
    output.commit();
  });
}

SavedFiles preview_save(const std::string& path, const Archive& archive,
                        const SaveOptions& options) {
  using namespace io;
  return naming_the_file("save", path, [&] {
    if (const std::filesystem::path folder = scratch_folder_for(without_slash(path));
        !folder.empty() && access(folder.c_str(), W_OK) != 0) {
      fail_os("cannot create a file in its folder");
    }
    const bool takes_one = !names_an_archive(path) && !names_zarr(path);
    const Archive written = takes_one ? archive : as_written(path, archive);
    if (const ChunkedFormat* const format = chunked_format_of(path)) {
      check_options(path, options);
      format->check(without_slash(path), names_tiff(path) ? as_lone(written) : written, options);
      return SavedFiles{{path}, {}, {}};
    }
    if (takes_one) {
      check_options(path, options);
      for (const std::string& name : written.names())
        npy_start(written.member(name).describe(), Order::C);
      return SavedFiles{{path}, {}, {}};
    }
    return Job(path, written, options).report(written);
  });
}

SavedFiles detail::save_lone(const std::string& path, const Archive& archive,
                             const SaveOptions& options) {
  return io::naming_the_file("save", path, [&] {
    if (io::names_an_archive(path))
      fail("an archive holds tensors by name; give this one a name, or end the path in .npy");
    check_options(path, options);
    const Archive lone = as_lone(archive);
    if (const ChunkedFormat* const format = chunked_format_of(path))
      return format->write(without_slash(path), lone, options);
    const Tensor tensor = Stored::of(lone.member("")).stream();
    Saving saving(path, options, io::description_of(tensor.dtype(), tensor.shape()).bytes);
    saving.watch.begin("", tensor.dtype());
    io::Output output(path, saving.workspace);
    io::write_npy(output, tensor, options.order.value_or(Order::C));
    output.flush();
    SavedFiles saved{{path}, {}, {}, all_details_in(lone)};
    output.commit();
    return saved;
  });
}

std::string detail::left_out_note(const SavedFiles& files) {
  constexpr Index kMostNamed = 5;
  const Index named = std::min(std::ssize(files.left_out), kMostNamed);
  const Index more = std::ssize(files.left_out) - named;
  return "left out " + joined(std::span(files.left_out).first(named), "; ", std::identity()) +
         (more > 0 ? fmt::format("; and {} more", more) : "");
}

void detail::build_zarr(const std::string& path, int version,
                        const std::function<void(const std::string&)>& fill) {
  io::naming_the_file("save", path, [&] {
    io::check_replaceable(without_slash(path), true, version);
    OutputFolder store(without_slash(path));
    fill(store.path());
    store.flush();
    store.commit();
  });
}

SavedFiles save(const std::string& path, const Tensor& tensor, const SaveOptions& options) {
  return detail::save_lone(
      path, io::naming_the_file("save", path, [&] { return Archive{{"", tensor}}; }), options);
}

// No file takes its place until all are on disk, and none goes until the new ones are in place.
SavedFiles save(const std::string& path, const Archive& archive, const SaveOptions& options) {
  return io::naming_the_file("save", path, [&] {
    const Archive written = as_written(path, archive);
    if (const ChunkedFormat* const format = chunked_format_of(path);
        format != nullptr && !io::names_tiff(path)) {
      check_options(path, options);
      return format->write(without_slash(path), written, options);
    }
    const Job job(path, written, options);
    Saving saving(path, options, job.bytes);
    const std::filesystem::path earlier =
        job.checkpoint.empty() ? "" : io::main_file_of(job.checkpoint);
    std::list<io::Output> outputs;
    std::vector<OutputFile*> files;
    const auto add = [&](const std::string& name) -> io::Output& {
      io::Output& output = outputs.emplace_back(name, saving.workspace);
      files.push_back(output.replacement());
      if (files.back() == nullptr && !job.index.empty())
        fail("{} is a pipe or a device; save shards to regular files", in_quotes(name));
      if (!earlier.empty() && !identity_of(name)) copy_attributes(earlier, *output.file());
      return output;
    };
    for (const io::Shard& file : job.files) {
      names_npz(path) ? io::write_npz(add(file.path), file.archive, options, saving.watch)
                      : io::write_safetensors(add(file.path), file.archive, saving.watch);
    }
    if (!job.index.empty()) add(job.index).write(io::index_text(job.files, written));
    for (io::Output& output : outputs) output.flush();
    SavedFiles saved = job.report(written);
    saved.left_out = all_details_in(written);
    if (job.index.empty()) {
      outputs.front().commit();
    } else {
      io::commit_shards(job.files, written, std::span(files).first(job.files.size()), *files.back(),
                        saved.removed);
    }
    io::remove_files(saved.removed);
    return saved;
  });
}

}  // namespace plica
