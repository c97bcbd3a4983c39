// The input is an einops pattern, which meets tensors of several ranks.
#include "fuzzer.h"

void plica::testing::fuzz(std::string_view input) {
  Sizes sizes;
  for (const char* const name : {"p", "q"}) {
    if (input.find(name) != std::string_view::npos) sizes.push_back({name, 2});
  }
  accepts([&] { explain(Transform(input, sizes)); });
  for (const Shape& shape : {Shape{}, Shape{12}, Shape{4, 6}, Shape{2, 0, 1}, Shape{2, 1, 6, 4}}) {
    const Tensor x = arange(0, Layout(shape).numel()).reshape(shape);
    accepts([&] { parse_shape(x, input); });
    accepts([&] { reduce(x, input, "max", sizes).copy(); });
    Tensor y;
    if (accepts([&] { y = repeat(x, input, sizes); }) && y.size() <= kMostComputed) y.copy();
    if (!accepts([&] { y = rearrange(x, input, sizes); })) continue;
    require(y.size() == x.size() && sum(y * y).item<Index>() == sum(x * x).item<Index>(),
            "rearranging changed the values");
    if (accepts([&] { y = Transform(input, sizes).inverse()(y); })) {
      require(y.shape() == shape && y.to_vector<Index>() == x.to_vector<Index>(),
              "the inverse does not undo it");
    }
  }
}
