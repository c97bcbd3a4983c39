// Tells formats apart by their content, and puts the file's name into every error.
#include <plica/detail/files.h>

#include "io/chunked/formats.h"
#include "io/foreign.h"
#include "io/model_folder.h"
#include "io/npy/npy.h"
#include "io/npz/npz.h"
#include "io/npz/zip_reader.h"
#include "io/paths.h"
#include "io/pytorch/pytorch.h"
#include "io/raw.h"
#include "io/safetensors/safetensors.h"
#include "io/safetensors/shards.h"
#include "io/stored.h"

namespace plica {
namespace {

using io::Request;

constexpr Index kMoreOfPipe = 256;

using ReadArray = std::function<Tensor(io::Input&, const Request&)>;

// All of a file that is no archive.
class WholeFile final : public io::FileMember {
 public:
  WholeFile(std::shared_ptr<const OpenedFile> file, Description description, ReadArray read_array,
            const Request& request)
      : FileMember(std::move(file), std::nullopt, std::make_shared<const Request>(request)),
        description_(std::move(description)),
        read_array_(std::move(read_array)) {}

  Description describe() const override { return description_; }

 private:
  Tensor read(const Request& request) const override {
    io::FileInput input(file_, {0, file_->opened_size()});
    return read_array_(input, request);
  }

  Description description_;
  ReadArray read_array_;
};

// A pipe is read now. Of a file, opening reads only the header.
Archive of_one(const char* format, const io::Opened& opened, const ReadArray& read_array,
               const Request& request) {
  const Tensor tensor =
      read_array(*opened.input, opened.file ? request.with(io::Access::kOpen) : request);
  const Order order = tensor.layout().is_contiguous() ? Order::C : Order::F;
  Description description = io::description_of(tensor.dtype(), tensor.shape(), order);
  Origin origin = opened.file ? Origin{{opened.file}} : Origin();
  origin.is_one_array = true;
  Archive archive = Stored::empty_archive(format, std::move(origin));
  archive.set("", opened.file ? Stored::member(std::make_shared<WholeFile>(
                                    opened.file, std::move(description), read_array, request))
                              : Stored::holding(tensor, std::move(description)));
  return archive;
}

Archive read_as_raw(const io::Opened& opened, const Shape& shape, const Request& request) {
  const auto read_array = [shape](io::Input& input, const Request& how) {
    return io::read_raw(input, shape, how);
  };
  return of_one("raw", opened, read_array, request);
}

Archive read_by_content(const io::Opened& opened, io::StatedType stated, const Request& request) {
  const auto& [file, input, head] = opened;
  if (io::is_npy(head)) {
    const auto read_array = [stated](io::Input& from, const Request& how) {
      return io::read_npy(from, stated, how);
    };
    return of_one("npy", opened, read_array, request);
  }
  const bool is_safetensors = io::is_safetensors(head);
  const bool is_legacy = io::is_legacy_pytorch(head);
  if (file && !io::is_zip(head) && !is_legacy && !is_safetensors) {
    if (io::is_tiff(head)) return io::read_tiff(file, request);
    if (io::is_hdf5(*file)) return io::read_hdf5(file, request);
  }
  if (!io::is_zip(head) && !is_legacy && !is_safetensors && !io::is_shard_index(head)) {
    fail("{}", io::describe_foreign(file ? head : input->read(kMoreOfPipe)));
  }
  if (!file) fail("this is an archive, which cannot come from a pipe; save it to a file first");
  if (io::is_zip(head)) {
    const auto zip = std::make_shared<io::ZipReader>(file);
    return io::is_pytorch(*zip) ? io::read_pytorch(zip, request) : io::read_npz(zip, request);
  }
  if (is_legacy) return io::read_legacy_pytorch(file, request);
  return is_safetensors ? io::read_safetensors(file, request) : io::read_shards(file, request);
}

template <class Read>
Archive from_path(const std::string& path, const Request& request, const Read& read) {
  return io::naming_the_file(request.operation(), path, [&] {
    if (!request.shape && request.offset != 0)
      fail("an offset is for raw data, which needs a shape too");
    if (path != detail::kStandardStream) {
      if (io::is_zarr(path)) return io::read_zarr(path, request);
      if (io::has_slices(path)) return io::read_slices(path, request);
    }
    const io::Opened opened =
        io::open_input(request.shape ? path : io::file_meant_by(path), request.progress);
    return opened.file ? io::while_unchanged(*opened.file, [&] { return read(opened); })
                       : read(opened);
  });
}

Archive archive_at(const std::string& path, const Request& request) {
  return from_path(path, request, [&](const io::Opened& opened) {
    return request.shape ? read_as_raw(opened, *request.shape, request)
                         : read_by_content(opened, {request.dtype, true}, request);
  });
}

Tensor array_at(const std::string& path, const Request& request) {
  const Archive archive = archive_at(path, request);
  if (archive.is_one_array()) return archive[""];
  fail("{0} {1}: this is an archive of {2} in the {3} format; use {0}_archive", request.operation(),
       in_quotes(path), counted(archive.size(), "tensor", "tensors"), archive.format());
}

Request request_for(const LoadOptions& options) {
  return {{options.dtype, options.shape, options.offset, options.verify, options.progress},
          options.mmap ? io::Access::kMap : io::Access::kRead};
}

}  // namespace

Archive detail::open_as_needed(const std::string& path, const OpenOptions& options) {
  using namespace io;
  const Request request{options, Access::kOpen};
  return from_path(path, request, [&](const Opened& opened) {
    const StatedType stated{options.dtype, false};
    if (!options.shape || is_npy(opened.head) || is_zip(opened.head))
      return read_by_content(opened, stated, request);
    // The other formats have no signature, so raw data may well begin as they do.
    try {
      if (opened.file) return read_by_content(opened, stated, request);
    } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): it is raw, then.
    }
    return read_as_raw(opened, *options.shape, request);
  });
}

Tensor load(const std::string& path, const LoadOptions& options) {
  return array_at(path, request_for(options));
}

Archive load_archive(const std::string& path, const LoadOptions& options) {
  return archive_at(path, request_for(options));
}

Tensor open(const std::string& path, const OpenOptions& options) {
  return array_at(path, {options, io::Access::kOpen});
}

Archive open_archive(const std::string& path, const OpenOptions& options) {
  return archive_at(path, {options, io::Access::kOpen});
}

}  // namespace plica
