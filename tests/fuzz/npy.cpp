// The input is an npy file.
#include "fuzzer.h"

void plica::testing::fuzz(std::string_view input) {
  if (!input.starts_with("\x93NUMPY")) return;
  const auto dtype = input.size() % 5 == 0 ? std::optional(bfloat16) : std::nullopt;
  const std::string path = file_of(input);
  Tensor tensor;
  if (!accepts([&] {
        tensor =
            input.size() % 2 == 0 ? open(path, {.dtype = dtype}) : load(path, {.dtype = dtype});
      }))
    return;
  require(tensor.copy().size() * itemsize(tensor.dtype()) <= std::ssize(input),
          "it has more data than its file");
}
