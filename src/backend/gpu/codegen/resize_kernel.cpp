// Resizing. A work-item makes one element, with the first axis's sums inside the second's, so it
// gives the CPU's bits and needs no memory between the two.
#include <algorithm>
#include <numeric>

#include "backend/gpu/codegen/calls.h"
#include "backend/gpu/codegen/words.h"

namespace plica::gpu {
namespace {

class ResizeText {
 public:
  ResizeText(const ResizePrimitive& resize, const plan::Call& call, const plan::Pass& pass,
             const Setting& setting)
      : resize_(resize),
        call_(call),
        text_(call, pass, setting),
        is_fixed_(resize.type == uint8),
        width_(8 * itemsize(resize.type)),
        number_(is_fixed_                ? "i32"
                : resize.type == float64 ? "double"
                                         : "float") {
    const Axes inner_first = axes_by_stride(call.box, plan::kDestination);
    for (std::size_t i = inner_first.size(); i-- > 0;) results_.push_back(inner_first[i]);
    for (std::size_t turn = 0; turn < resize.turns.size(); ++turn)
      taps_.push_back(static_cast<Index>(resize.axis_of(call.box, turn)) + 1);
  }

  Routine finish() {
    Shape sizes;
    for (const Index axis : results_) sizes.push_back(call_.box.sizes[axis]);
    const Index groups = text_.one_item_each(sizes.empty() ? Shape{1} : sizes);
    const std::string sum = print_sum(taps_.size() - 1);
    constexpr int kBits = ResizePrimitive::kValueBits;
    text_.write(is_fixed_ ? fmt::format("({} + {}) >> {}", sum, 1 << (kBits - 1), kBits)
                          : fmt::format("f{}_bits({})", width_, sum),
                [&](std::size_t map) { return own(map); });
    return text_.finish(groups, "an element for each work-item");
  }

 private:
  std::string own(std::size_t map) { return text_.along(results_, "x", map); }

  std::string as_number(const std::string& bits) const {
    return is_fixed_ ? fmt::format("(i32)(i16){}", bits) : fmt::format("f{}_of({})", width_, bits);
  }

  std::string print_value() {
    const std::string bits = text_.read(
        0, [&](std::size_t map) { return own(map) + " + " + text_.along(taps_, "row", map); });
    return is_fixed_ ? fmt::format("((i32){} << {})", bits, ResizePrimitive::kValueBits)
                     : as_number(bits);
  }

  std::string print_sum(std::size_t turn) {
    const std::size_t taps = call_.first_map(1 + 2 * turn);
    const int weight_size = itemsize(resize_.weight_type());
    text_.line("const index first{} = {};", turn, text_.stream(taps).at(own(taps), 8));
    text_.line("const index taps{} = {};", turn, text_.stream(taps).at(own(taps) + " + 8", 8));
    // Adding to minus zero changes no number.
    text_.line("{} sum{} = {};", number_, turn, is_fixed_ ? "0" : "-0.0f");
    text_.line("for (index tap{0} = 0; tap{0} < taps{0}; ++tap{0}) {{", turn);
    text_.line("const index row{0} = first{0} + tap{0};", turn);
    const std::string value = turn > 0 ? print_sum(turn - 1) : print_value();
    const std::string weight = as_number(text_.stream(taps + 1).at(
        fmt::format("{} + tap{} * {}", own(taps + 1), turn, weight_size), weight_size));
    if (is_fixed_) {
      text_.line("sum{} += ({} * {} + 0x4000) >> 15;", turn, value, weight);
    } else {
      text_.line("sum{} += {} * {};", turn, value, weight);
    }
    text_.close();
    if (is_fixed_ || resize_.clips) {
      const int most = is_fixed_ ? 255 << (ResizePrimitive::kValueBits - 1) : 255;
      text_.line("sum{0} = sum{0} < 0 ? 0 : sum{0} > {1} ? {1} : sum{0};", turn, most);
    }
    if (is_fixed_) text_.line("sum{} *= 2;", turn);
    return fmt::format("sum{}", turn);
  }

  const ResizePrimitive& resize_;
  const plan::Call& call_;
  CallText text_;
  bool is_fixed_;
  int width_;
  const char* number_;
  Axes results_;  // The axes of the destination, outermost first.
  Axes taps_;     // The operand's axis of each turn.
};

}  // namespace

Routine routine_for(const ResizePrimitive& resize, const plan::Call& call, const plan::Pass& pass,
                    const Setting& setting) {
  return ResizeText(resize, call, pass, setting).finish();
}

}  // namespace plica::gpu
