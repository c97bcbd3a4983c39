// Tells formats apart, and puts the file's name into every error.
#include <plica/files.h>

#include "base/fail.h"
#include "base/text.h"
#include "io/foreign.h"
#include "io/npy.h"

namespace plica {
namespace {

constexpr Index kSniffedBytes = 256;

template <class Work>
auto naming_the_file(const char* operation, const std::string& path, Work work) {
  const auto named = [&](const Error& error) {
    return fmt::format("{} {}: {}", operation, in_quotes(path), error.what());
  };
  try {
    if (path.find('\0') != std::string::npos) fail("a file's name cannot hold a null byte");
    return work();
  } catch (const OSError& error) {
    throw OSError(named(error), error.code());
  } catch (const TypeError& error) {
    throw TypeError(named(error));
  } catch (const MemoryError& error) {
    throw MemoryError(named(error));
  } catch (const OverflowError& error) {
    throw OverflowError(named(error));
  } catch (const Error& error) {
    throw ValueError(named(error));
  }
}

}  // namespace

Tensor load(const std::string& path, const LoadOptions& options) {
  return naming_the_file("load", path, [&] {
    const io::InputFile file(path);
    const std::string head = file.read_some(0, kSniffedBytes);
    if (!io::is_npy(head)) fail("{}", io::describe_foreign(head));
    return io::read_npy(file, options);
  });
}

void save(const std::string& path, const Tensor& tensor, Order order) {
  naming_the_file("save", path, [&] {
    // These names promise formats of their own, which npy bytes would only pose as.
    if (path.ends_with(".npz") || path.ends_with(".safetensors")) {
      fail("plica writes the .npy format only; use that extension");
    }
    OutputFile file(path);
    io::write_npy(file, tensor, order);
    file.commit();
  });
}

}  // namespace plica
