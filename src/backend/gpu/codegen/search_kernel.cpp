// A binary search for each work-item, on the keys of base/sort_keys.h.
#include "backend/gpu/codegen/calls.h"
#include "backend/gpu/codegen/words.h"
#include "base/sort_keys.h"

namespace plica::gpu {

Routine routine_for(const SearchPrimitive& search, const plan::Call& call, const plan::Pass& pass,
                    const Setting& setting) {
  const int size = itemsize(search.type);
  const std::string word = bits_type(size);
  const std::uint64_t top = std::uint64_t{1} << (8 * size - 1);
  const std::string key =
      kind(search.type) == Kind::Float
          ? fmt::format("size > {0:#x}u ? ~({2})0 : bits == size ? {1:#x}u + size : {1:#x}u - size",
                        infinity_bits(search.type), top, word)
          : fmt::format("bits ^ {:#x}u", kind(search.type) == Kind::Signed ? top : 0);
  CallText text(call, pass, setting);
  text.define(fmt::format(
      "FUNCTION {0} sort_key({0} bits) {{\n  const {0} size = bits & {1:#x}u;\n  return {2};\n}}\n",
      word, top - 1, key));
  const Index groups = text.one_item_each({call.box.sizes[0]});
  const auto own = [&](std::size_t map) { return text.along({0}, "x", map); };
  text.line("const {} key = sort_key({});", word, text.read(0, own));
  text.line("index low = 0, high = {};", text.number("length", call.box.sizes[1]));
  text.line("while (low < high) {{");
  text.line("const index middle0 = low + (high - low) / 2;");
  const std::string other =
      text.read(1, [&](std::size_t map) { return text.along({1}, "middle", map); });
  text.line("if (sort_key({}) {} key) low = middle0 + 1; else high = middle0;", other,
            search.passes_equals ? "<=" : "<");
  text.close();
  text.write("(u64)low", own);
  return text.finish(groups, "a search for each work-item");
}

}  // namespace plica::gpu
