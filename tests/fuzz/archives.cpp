// The input is an npz file, safetensors, a PyTorch checkpoint or an index.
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
    // A broadcast in a checkpoint can be far larger than its file.
    if (description.bytes <= kMostComputed) tensor = tensor.copy();
    require(tensor.shape() == description.shape && tensor.dtype() == description.dtype,
            "a member is not as described");
  }
}
