// The input is an npy file.
#include "fuzzer.h"

void plica::testing::fuzz(std::string_view input) {
  if (!input.starts_with("\x93NUMPY")) return;
  const LoadOptions options{
      .mmap = input.size() % 2 == 0,
      .dtype = input.size() % 5 == 0 ? std::optional(bfloat16) : std::nullopt};
  Tensor tensor;
  if (!accepts([&] { tensor = load(file_of(input), options); })) return;
  require(tensor.copy().size() * itemsize(tensor.dtype()) <= std::ssize(input),
          "it has more data than its file");
}
