// The input is an npz file, safetensors or an index.
#include "fuzzer.h"

void plica::testing::fuzz(std::string_view input) {
  Archive archive;
  const std::string path = file_of(input);
  if (!accepts([&] { archive = input.size() % 2 == 0 ? open_archive(path) : load_archive(path); }))
    return;
  for (const std::string& name : archive.names()) {
    const Member& member = archive.member(name);
    Description description;
    Tensor tensor;
    accepts([&] { member.stored_bytes().copy(); });
    if (!accepts([&] { description = member.describe(); }) ||
        !accepts([&] { tensor = member.load(); }))
      continue;
    require(tensor.copy().shape() == description.shape && tensor.dtype() == description.dtype,
            "a member is not as described");
  }
}
