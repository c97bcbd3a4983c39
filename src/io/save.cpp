// Chooses the format by the path's ending, and puts the file's name into every error.
#include "io/save.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <list>

#include "base/checked.h"
#include "base/os_error.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/paths.h"
#include "io/safetensors.h"
#include "io/shards.h"
#include "io/stored.h"

namespace plica {
namespace {

constexpr std::string_view kSafetensorsEnding = ".safetensors";
constexpr Index kLeastMemory = Index{64} << 10;

std::string without_index_ending(const std::string& path) {
  return path.ends_with(io::kIndexEnding) ? path.substr(0, path.size() - io::kIndexEnding.size())
                                          : path;
}

bool names_npz(const std::string& path) { return path.ends_with(".npz"); }
bool names_safetensors(const std::string& path) {
  return without_index_ending(path).ends_with(kSafetensorsEnding);
}

// Any other path gets npy.
void check_ending(const std::string& path) {
  constexpr std::string_view kMisleading[] = {
      ".bin", ".csv", ".gguf", ".h5",         ".json",        ".npz", ".png",
      ".pt",  ".pth", ".raw",  ".safetensor", ".safetensors", ".txt"};
  std::string ending = std::filesystem::path(path).extension();
  std::ranges::transform(ending, ending.begin(), [](unsigned char c) { return std::tolower(c); });
  if (!io::names_an_archive(path) && std::ranges::count(kMisleading, ending) > 0) {
    fail("plica does not write that format; end the name in .npy, .npz or .safetensors");
  }
}

void check_options(const std::string& path, const SaveOptions& options) {
  check_ending(path);
  if (options.memory < kLeastMemory) {
    fail("the memory to work in is {} bytes; give it at least {}", options.memory,
         byte_count(kLeastMemory));
  }
  if (options.compress && !names_npz(path))
    fail("only npz can be compressed; end the name in .npz");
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
    if (!io::names_an_archive(path))
      fail("named tensors need an archive; end the name in .npz or .safetensors");
    if (archive.size() > io::kMostMembers)
      fail("there are {} tensors, beyond the limit of {}", archive.size(), io::kMostMembers);
    check_options(path, options);
    if (names_npz(path)) {
      bytes = io::npz_bytes(archive, options);
      return;
    }
    for (const std::string& name : archive.names())
      bytes = checked_add("its size", bytes, archive.member(name).describe().bytes);
    if (const std::string whole = without_index_ending(path); options.shard_size || whole != path) {
      files = io::split_into_shards(whole, archive, options.shard_size.value_or(bytes));
      index = whole + std::string(io::kIndexEnding);
    }
    for (const io::Shard& file : files) io::safetensors_start(file.archive);
  }

  std::vector<io::Shard> files;
  std::string index;
  Index bytes = 0;
};

}  // namespace

bool io::names_an_archive(const std::string& path) {
  return names_npz(path) || names_safetensors(path);
}

std::vector<std::string> io::files_of_save(const std::string& path, const Archive& archive,
                                           const SaveOptions& options) {
  return naming_the_file("save", path, [&] {
    if (const std::filesystem::path folder = scratch_folder_for(path);
        !folder.empty() && access(folder.c_str(), W_OK) != 0) {
      fail_os("cannot create a file in its folder");
    }
    if (!names_an_archive(path)) {
      check_options(path, options);
      for (const std::string& name : archive.names())
        npy_start(archive.member(name).describe(), Order::C);
      return std::vector{path};
    }
    const Job job(path, archive, options);
    std::vector<std::string> paths;
    paths.reserve(job.files.size() + 1);
    for (const Shard& file : job.files) paths.push_back(file.path);
    if (!job.index.empty()) paths.push_back(job.index);
    return paths;
  });
}

void save(const std::string& path, const Tensor& tensor, const SaveOptions& options) {
  io::naming_the_file("save", path, [&] {
    if (io::names_an_archive(path))
      fail("an archive holds tensors by name; give this one a name, or end the path in .npy");
    check_options(path, options);
    Workspace workspace(options.memory, io::scratch_folder_for(path),
                        io::description_of(tensor.dtype(), tensor.shape()).bytes, options.progress);
    io::Output output(path, workspace);
    io::write_npy(output, tensor, options.order.value_or(Order::C));
    output.flush();
    output.commit();
  });
}

// No file takes its place until all are on disk, and the index comes last.
void save(const std::string& path, const Archive& archive, const SaveOptions& options) {
  io::naming_the_file("save", path, [&] {
    const Job job(path, archive, options);
    Workspace workspace(options.memory, io::scratch_folder_for(path), job.bytes, options.progress);
    std::list<io::Output> outputs;
    for (const io::Shard& file : job.files) {
      io::Output& output = outputs.emplace_back(file.path, workspace);
      names_npz(path) ? io::write_npz(output, file.archive, options)
                      : io::write_safetensors(output, file.archive);
    }
    if (!job.index.empty())
      outputs.emplace_back(job.index, workspace).write(io::index_text(job.files));
    for (io::Output& output : outputs) output.flush();
    for (io::Output& output : outputs) output.commit();
  });
}

}  // namespace plica
