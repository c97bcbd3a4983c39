// Products. A group multiplies tiles in local memory, and each work-item holds a square of sums in
// registers. Where matrices are too small for tiles, a work-item makes one sum.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "backend/gpu/codegen/calls.h"
#include "backend/gpu/codegen/words.h"
#include "backend/gpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"
#include "base/text.h"

namespace plica::gpu {
namespace {

constexpr Index kFewestTileRows = 8;
constexpr Index kTileDepth = 16;
// The sums of a work-item take up to this many bytes of registers.
constexpr Index kSumBytes = 128;

// Defines `multiply_add`, on bits.
std::string multiply_add_of(DType type) {
  const int size = itemsize(type);
  const int width = 8 * itemsize(real_type(type));
  const auto number = [&](const char* word, int part) {
    return fmt::format("f{}_of({})", width, piece_of(word, size, width / 8, part));
  };
  const auto fused = [&](const std::string& a, const std::string& b, const std::string& c) {
    return fmt::format("fma({}, {}, {})", a, b, c);
  };
  const auto bits = [&](const std::string& value) {
    return fmt::format("f{}_bits({})", width, value);
  };
  std::string value = "a * b + c";
  if (kind(type) == Kind::Float)
    value = bits(fused(number("a", 0), number("b", 0), number("c", 0)));
  if (kind(type) == Kind::Complex) {
    const std::array parts = {bits(fused(fmt::format("-{}", number("a", 1)), number("b", 1),
                                         fused(number("a", 0), number("b", 0), number("c", 0)))),
                              bits(fused(number("a", 1), number("b", 0),
                                         fused(number("a", 0), number("b", 1), number("c", 1))))};
    value = word_of(parts, width / 8);
  }
  return fmt::format("FUNCTION {0} multiply_add({0} a, {0} b, {0} c) {{\n  return {1};\n}}\n",
                     bits_type(size), value);
}

class ProductText {
  using Group = ProductPrimitive::Group;
  using enum ProductPrimitive::Group;
  static constexpr std::array kPrefixes = {"b", "m", "n", "k"};

 public:
  ProductText(DType type, const plan::Call& call, const plan::Pass& pass, const Setting& setting)
      : call_(call),
        text_(call, pass, setting),
        size_(itemsize(type)),
        word_(bits_type(size_)),
        items_(setting.group_size()),
        local_bytes_(std::min(setting.hardware.local_bytes, 2 * tuning().tile_bytes)) {
    for (std::size_t i = 0; i < call.box.sizes.size(); ++i) {
      const Group group = ProductPrimitive::group_of(call, i);
      axes_[group].push_back(static_cast<Index>(i));
      totals_[group] *= call.box.sizes[i];
    }
    text_.define(multiply_add_of(type));
  }

  Routine finish() {
    return std::min(totals_[kM], totals_[kN]) >= kFewestTileRows && choose_tile() ? tiled()
                                                                                  : plain();
  }

 private:
  std::string total(Group group) {
    return text_.number(fmt::format("all_{}", kPrefixes[group]), totals_[group]);
  }
  void declare(Group group, const std::string& flat) {
    text_.declare_indices(axes_[group], kPrefixes[group], flat);
  }
  CallText::Offset along(std::initializer_list<Group> listed) {
    return [this, groups = std::vector(listed)](std::size_t map) {
      return joined(groups, " + ",
                    [&](Group group) { return text_.along(axes_[group], kPrefixes[group], map); });
    };
  }

  Routine plain() {
    const Index groups = text_.one_item_each({totals_[kBatch], totals_[kM], totals_[kN]});
    for (const Group group : {kBatch, kM, kN}) declare(group, fmt::format("x{:d}", int{group}));
    text_.line("{} sum = {};", word_, zero_word(size_));
    text_.line("for (index term = 0; term < {}; ++term) {{", total(kK));
    declare(kK, "term");
    const std::string left = text_.read(0, along({kBatch, kM, kK}));
    const std::string right = text_.read(1, along({kBatch, kN, kK}));
    text_.line("sum = multiply_add({}, {}, sum);", left, right);
    text_.close();
    text_.write("sum", along({kBatch, kM, kN}));
    return text_.finish(groups, "a sum for each work-item");
  }

  // A spare word after each row keeps the writes along K out of one bank.
  Index tile_bytes(Group group) const { return depth_ * (tile(group) + 1) * size_; }
  Index tile(Group group) const { return lanes_[group] * each_[group]; }

  // Returns false if none fits the local memory.
  bool choose_tile() {
    for (Index left = items_; left > 1; left /= 2) {
      const bool is_tall = totals_[kM] / lanes_[kM] > totals_[kN] / lanes_[kN];
      const auto [longer, shorter] = is_tall ? std::pair(kM, kN) : std::pair(kN, kM);
      lanes_[lanes_[longer] < 4 * lanes_[shorter] ? longer : shorter] *= 2;
    }
    const auto fits = [&] {
      return round_up(tile_bytes(kM), kWidestWord) + round_up(tile_bytes(kN), kWidestWord) <=
             local_bytes_;
    };
    while (depth_ > 1 && (!fits() || depth_ >= 2 * totals_[kK])) depth_ /= 2;
    if (!fits()) return false;
    for (const Group group : {kN, kM, kN, kM, kN, kM}) {
      each_[group] *= 2;
      if (!fits() || tile(group) >= 2 * totals_[group] || each_[kM] * each_[kN] * size_ > kSumBytes)
        each_[group] /= 2;
    }
    return true;
  }

  bool is_innermost(std::size_t map, Group group) const {
    const Axes axes = axes_by_stride(call_.box, map);
    return !axes.empty() && std::ranges::count(axes_[group], axes[0]) > 0;
  }

  // Neighbouring work-items read neighbours in memory. Beyond the operand, the tile has zeros.
  void load_tile(std::size_t operand, Group group) {
    const char* const name = kPrefixes[group];
    const Index elements = depth_ * tile(group);
    text_.line("UNROLL for (u32 first = 0; first < {}; first += {}) {{", elements, items_);
    text_.line("const u32 cell = first + ITEM;");
    if (is_innermost(call_.first_map(operand), kK)) {
      text_.line("const u32 row = cell / {0}, column = cell % {0};", depth_);
    } else {
      text_.line("const u32 row = cell % {0}, column = cell / {0};", tile(group));
    }
    text_.line("if (cell < {}) {{", elements);
    text_.line("{} value = {};", word_, zero_word(size_));
    text_.line("if (first_{} + (index)row < {} && term + (index)column < {}) {{", name,
               total(group), total(kK));
    declare(group, fmt::format("first_{} + row", name));
    declare(kK, "term + column");
    text_.line("value = {};", text_.read(operand, along({kBatch, group, kK})));
    text_.close();
    text_.line("tile_{}[column * {} + row] = value;", name, tile(group) + 1);
    text_.close();
    text_.close();
  }

  void open_sums() {
    text_.line("UNROLL for (int i = 0; i < {}; ++i) {{", each_[kM]);
    text_.line("UNROLL for (int j = 0; j < {}; ++j) {{", each_[kN]);
  }
  void close_sums() {
    text_.close();
    text_.close();
  }

  Routine tiled() {
    const Shape tiles = {totals_[kBatch], ceil_div(totals_[kM], tile(kM)),
                         ceil_div(totals_[kN], tile(kN))};
    text_.unflatten("group", tiles, "g");
    declare(kBatch, "g0");
    const Group inner = is_innermost(plan::kDestination, kM) ? kM : kN;
    for (const Group group : {kM, kN}) {
      const char* const name = kPrefixes[group];
      text_.line("const index first_{} = g{:d} * {};", name, int{group}, tile(group));
      text_.line("const u32 lane_{} = ITEM {} {};", name, group == inner ? '%' : '/',
                 lanes_[inner]);
      text_.line("LOCAL {0}* const tile_{1} = (LOCAL {0}*)({2});", word_, name,
                 text_.local(tile_bytes(group)));
    }
    text_.line("{} sums[{}][{}];", word_, each_[kM], each_[kN]);
    open_sums();
    text_.line("sums[i][j] = {};", zero_word(size_));
    close_sums();

    text_.line("for (index term = 0; term < {}; term += {}) {{", total(kK), depth_);
    load_tile(0, kM);
    load_tile(1, kN);
    text_.line("BARRIER();");
    text_.line("UNROLL for (int step = 0; step < {}; ++step) {{", depth_);
    open_sums();
    text_.line("const {} left = tile_m[step * {} + lane_m + i * {}];", word_, tile(kM) + 1,
               lanes_[kM]);
    text_.line("const {} right = tile_n[step * {} + lane_n + j * {}];", word_, tile(kN) + 1,
               lanes_[kN]);
    text_.line("sums[i][j] = multiply_add(left, right, sums[i][j]);");
    close_sums();
    text_.close();
    text_.line("BARRIER();");
    text_.close();

    open_sums();
    text_.line("const index row = first_m + lane_m + i * {};", lanes_[kM]);
    text_.line("const index column = first_n + lane_n + j * {};", lanes_[kN]);
    text_.line("if (row < {} && column < {}) {{", total(kM), total(kN));
    declare(kM, "row");
    declare(kN, "column");
    text_.write("sums[i][j]", along({kBatch, kM, kN}));
    text_.close();
    close_sums();
    return text_.finish(
        product(tiles),
        fmt::format("tiles of M {}, N {}, K {} in local memory, {} by {} in registers", tile(kM),
                    tile(kN), depth_, each_[kM], each_[kN]));
  }

  const plan::Call& call_;
  CallText text_;
  Index size_;
  std::string word_;
  Index items_;
  Index local_bytes_;
  std::array<Axes, 4> axes_;
  std::array<Index, 4> totals_ = {1, 1, 1, 1};
  std::array<Index, 4> lanes_ = {1, 1, 1, 1};  // The work-items along M and N,
  std::array<Index, 4> each_ = {1, 1, 1, 1};   // and the sums of each.
  Index depth_ = kTileDepth;
};

}  // namespace

Routine routine_for(const ProductPrimitive& product, plan::Call call, const plan::Pass& pass,
                    const Setting& setting) {
  ProductPrimitive::tidy(call);
  return ProductText(product.type, call, pass, setting).finish();
}

}  // namespace plica::gpu
