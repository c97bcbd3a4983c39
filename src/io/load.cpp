// Tells formats apart by their content, and puts the file's name into every error.
#include "io/load.h"

#include "io/foreign.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/paths.h"
#include "io/raw.h"
#include "io/safetensors.h"
#include "io/shards.h"
#include "io/stored.h"

namespace plica {
namespace {

constexpr Index kMoreOfPipe = 256;

Archive of_one(const char* format, Description description, std::function<Tensor()> read) {
  Archive archive = Stored::empty_archive(format);
  archive.set("", io::member_from(std::move(description), std::move(read)));
  return archive;
}

Archive of_one(const char* format, const Tensor& tensor) {
  const Order order = tensor.layout().is_contiguous() ? Order::C : Order::F;
  return of_one(format, io::description_of(tensor.dtype(), tensor.shape(), order),
                [tensor] { return tensor; });
}

io::Opened open_for_loading(const std::string& path, const LoadOptions& options) {
  if (!options.shape && options.offset != 0)
    fail("an offset is for raw data, which needs a shape too");
  return io::open_input(path, options.progress);
}

Archive read_by_content(const io::Opened& opened, const std::string& path, io::StatedType stated,
                        const LoadOptions& options) {
  const auto& [file, input, head] = opened;
  if (io::is_npy(head) && !file) return of_one("npy", io::read_npy(*input, stated, options));
  if (io::is_npy(head)) {
    return of_one("npy", io::read_npy_header(*input, stated).description,
                  [mapped = file, path, stated, options] {
                    io::FileInput again(mapped, {0, mapped->size()});
                    return io::naming_the_file(
                        "load", path, [&] { return io::read_npy(again, stated, options); });
                  });
  }
  const bool is_safetensors = io::is_safetensors(head);
  if (!io::is_zip(head) && !is_safetensors && !io::is_shard_index(head)) {
    fail("{}", io::describe_foreign(file ? head : input->read(kMoreOfPipe)));
  }
  if (!file) fail("this is an archive, which cannot come from a pipe; save it to a file first");
  if (io::is_zip(head)) return io::read_npz(file, path, options);
  return is_safetensors ? io::read_safetensors(file, path, options)
                        : io::read_shards(*file, path, options);
}

}  // namespace

bool io::is_one_array(const Archive& archive) {
  return archive.format() == "npy" || archive.format() == "raw";
}

Archive io::load_as_needed(const std::string& path, const LoadOptions& options) {
  return naming_the_file("load", path, [&] {
    const Opened opened = open_for_loading(path, options);
    const StatedType stated{options.dtype, false};
    if (!options.shape || is_npy(opened.head) || is_zip(opened.head))
      return read_by_content(opened, path, stated, options);
    // The other formats have no signature, so raw data may well begin as they do.
    try {
      if (opened.file) return read_by_content(opened, path, stated, options);
    } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): it is raw, then.
    }
    return of_one("raw", read_raw(*opened.input, *options.shape, options));
  });
}

Archive load_archive(const std::string& path, const LoadOptions& options) {
  return io::naming_the_file("load", path, [&] {
    const io::Opened opened = open_for_loading(path, options);
    return options.shape ? of_one("raw", io::read_raw(*opened.input, *options.shape, options))
                         : read_by_content(opened, path, {options.dtype, true}, options);
  });
}

Tensor load(const std::string& path, const LoadOptions& options) {
  const Archive archive = load_archive(path, options);
  if (io::is_one_array(archive)) return archive[""];
  fail("load {}: this is an archive of {} in the {} format; use load_archive", in_quotes(path),
       counted(archive.size(), "tensor", "tensors"), archive.format());
}

}  // namespace plica
