// Takes the place of the chunked formats in a build without their libraries.
#include "base/fail.h"
#include "io/chunked/formats.h"

namespace plica::io {
namespace {

[[noreturn]] void fail_absent(const char* format) {
  fail(
      "this plica was built without {}; install the libraries that docs/building.md names, and "
      "build it again",
      format);
}

}  // namespace

Archive read_zarr(const std::string&, const Request&) { fail_absent("Zarr"); }
Archive read_hdf5(const std::shared_ptr<const OpenedFile>&, const Request&) { fail_absent("HDF5"); }
Archive read_tiff(const std::shared_ptr<const OpenedFile>&, const Request&) { fail_absent("TIFF"); }
bool has_slices(const std::string&) { return false; }
Archive read_slices(const std::string&, const Request&) { fail_absent("TIFF"); }

void check_replaceable(const std::string&, bool, int) { fail_absent("Zarr"); }
void check_zarr(const std::string&, const Archive&, const SaveOptions&) { fail_absent("Zarr"); }
void check_hdf5(const std::string&, const Archive&, const SaveOptions&) { fail_absent("HDF5"); }
void check_tiff(const std::string&, const Archive&, const SaveOptions&) { fail_absent("TIFF"); }
SavedFiles write_zarr(const std::string&, const Archive&, const SaveOptions&) {
  fail_absent("Zarr");
}
SavedFiles write_hdf5(const std::string&, const Archive&, const SaveOptions&) {
  fail_absent("HDF5");
}
SavedFiles write_tiff(const std::string&, const Archive&, const SaveOptions&) {
  fail_absent("TIFF");
}

}  // namespace plica::io
