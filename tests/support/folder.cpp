#include "support/folder.h"

#include <cstdlib>
#include <fstream>
#include <iterator>

namespace plica::testing {

namespace fs = std::filesystem;

std::string InFolder::write(const std::string& name, const std::string& bytes) const {
  keep_for_fuzzing(name.ends_with(".npy") ? "npy" : "archives", bytes);
  fs::remove(folder / name);
  std::ofstream(folder / name, std::ios::binary) << bytes;
  return folder / name;
}

std::string InFolder::read(const std::string& name) const {
  std::ifstream file(folder / name, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

void keep_for_fuzzing(const std::string& fuzzer, const std::string& bytes) {
  const char* const corpus = std::getenv("PLICA_TEST_CORPUS");
  if (corpus == nullptr || bytes.size() > 4096) return;
  fs::create_directories(fs::path(corpus) / fuzzer);
  std::ofstream(fs::path(corpus) / fuzzer / std::to_string(std::hash<std::string>()(bytes)),
                std::ios::binary)
      << bytes;
}

}  // namespace plica::testing
