// The input is an npz file, safetensors, a PyTorch checkpoint or an index.
#include "archive_checks.h"

void plica::testing::fuzz(std::string_view input) {
  Archive archive;
  const std::string path = file_of(input);
  if (!accepts([&] { archive = input.size() % 2 == 0 ? open_archive(path) : load_archive(path); }))
    return;
  for (const std::string& name : archive.names()) check_member(archive.member(name));
}
