// Tests that work on files.
#pragma once

#include <gtest/gtest.h>
#include <plica/plica.h>
#include <unistd.h>

#include <filesystem>
#include <string>

namespace plica::testing {

// Has a new, empty folder.
class InFolder : public ::testing::Test {
 protected:
  InFolder() { std::filesystem::create_directories(folder); }
  ~InFolder() override { std::filesystem::remove_all(folder); }

  // Writes a new file, and returns its path.
  std::string write(const std::string& name, const std::string& bytes) const;
  std::string read(const std::string& name) const;
  Index files() const { return std::distance(std::filesystem::directory_iterator(folder), {}); }

  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("plica-test-" + std::to_string(getpid()));
};

// Gives a short input to a fuzzer to start from, if PLICA_TEST_CORPUS names a folder for those.
void keep_for_fuzzing(const std::string& fuzzer, const std::string& bytes);

}  // namespace plica::testing
