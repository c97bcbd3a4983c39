#include "backend/gpu/kernel_text.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "backend/gpu/library.h"
#include "backend/gpu/tuning.h"
#include "backend/gpu/words.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::gpu {
namespace {

// Every device takes 1,024 bytes of arguments, and the buffers need the rest. Further numbers go
// into the text.
constexpr int kNumberBytes = 576;
constexpr std::size_t kLineWidth = 96;

__extension__ using Wide = unsigned __int128;

}  // namespace

std::string Stream::at(const std::string& offset, Index bytes) const {
  if (!constant) {
    return fmt::format("*(GLOBAL {}*)({} + ({}))", bits_type(bytes), name, offset);
  }
  if (bytes == plan::kConstantBytes) return fmt::format("from_halves({0}_low, {0}_high)", name);
  return fmt::format("({0})constant_at({1}_low, {1}_high, {1}_origin + {2})", bits_type(bytes),
                     name, offset);
}

// Padding a launch to whole groups and tiles takes numbers somewhat beyond the largest.
KernelText::KernelText(int group_size, Index largest)
    : group_size_(group_size), index_bytes_(largest < tuning().wide_from / 2 ? 4 : 8) {}

void KernelText::add_parameter(std::string declaration, Argument argument) {
  parameters_.push_back(std::move(declaration));
  arguments_.push_back(argument);
}

Stream KernelText::buffer(std::string name, const char* qualifier, int slot, Index origin) {
  add_parameter(fmt::format("GLOBAL {}u8* RESTRICT {}", qualifier, name),
                {Argument::Kind::kBuffer, slot, 0});
  add_parameter(fmt::format("i64 {}_origin", name), {Argument::Kind::kOrigin, slot, origin});
  opening_ += fmt::format("  {0} += {0}_origin;\n", name);
  return {std::move(name), false};
}

Stream KernelText::input(std::string name, const plan::Read& read, Index origin) {
  if (!read.constant) return buffer(std::move(name), "const ", read.slot, origin);
  add_parameter(fmt::format("u64 {}_low", name), {Argument::Kind::kConstant, read.slot, 0});
  add_parameter(fmt::format("u64 {}_high", name), {Argument::Kind::kConstant, read.slot, 8});
  number(name + "_origin", origin);
  return {std::move(name), true};
}

Stream KernelText::output(int slot, Index origin) { return buffer("out", "", slot, origin); }

std::string KernelText::number(const std::string& name, Index value) {
  if (++numbers_ * index_bytes_ <= kNumberBytes) {
    add_parameter("index " + name, {Argument::Kind::kNumber, 0, value, index_bytes_});
  } else {
    opening_ +=
        fmt::format("  const index {} = (index){:#x};\n", name, static_cast<std::uint64_t>(value));
  }
  return name;
}

// Granlund and Montgomery's method, for dividends that leave the top bit free.
void KernelText::divide(const std::string& dividend, Index divisor, const std::string& remainder) {
  const auto shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)));
  const Wide magic = (((Wide{1} << shift) - divisor) << (8 * index_bytes_)) / divisor + 1;
  number(remainder + "_size", divisor);
  number(remainder + "_magic", static_cast<Index>(magic));
  number(remainder + "_shift", shift);
  line("index {} = {};", remainder, dividend);
  line("{0} = (high_u{1}({0}, (count){2}_magic) + {0}) >> {2}_shift;", dividend, 8 * index_bytes_,
       remainder);
  line("{0} -= {1} * {0}_size;", remainder, dividend);
}

void KernelText::unflatten(const std::string& flat, const Shape& sizes, const std::string& prefix) {
  for (std::size_t i = sizes.size(); i-- > 1;) divide(flat, sizes[i], prefix + std::to_string(i));
  if (!sizes.empty()) line("const index {}0 = {};", prefix, flat);
}

Index KernelText::one_item_each(const Shape& sizes) {
  line("count flat = (count)GROUP * {} + ITEM;", group_size_);
  line("if (flat >= (count){}) return;", number("items", product(sizes)));
  unflatten("flat", sizes, "x");
  return ceil_div(product(sizes), group_size_);
}

void KernelText::define(const std::string& function) {
  if (functions_.find(function) == std::string::npos) functions_ += function;
}

std::string KernelText::offset(const std::string& prefix, const Strides& strides,
                               const std::string& name) {
  std::string sum;
  for (std::size_t i = 0; i < strides.size(); ++i) {
    sum += fmt::format("{}{}{} * {}", i == 0 ? "" : " + ", prefix, i,
                       number(fmt::format("{}_{}{}", name, prefix, i), strides[i]));
  }
  return sum.empty() ? "0" : sum;
}

std::string KernelText::variable(const std::string& type, const std::string& value) {
  std::string name = fmt::format("v{}", variables_++);
  line("const {} {} = {};", type, name, value);
  return name;
}

void KernelText::add_line(const std::string& text) {
  if (text.starts_with('}')) --depth_;
  body_.append(2 * static_cast<std::size_t>(depth_), ' ').append(text).append("\n");
  if (text.ends_with('{')) ++depth_;
}

Launch KernelText::finish(Index groups, std::string summary) {
  std::string source = library_for(functions_ + body_) + functions_;
  source += fmt::format("typedef i{0} index;\ntypedef u{0} count;\nKERNEL({1}) {2}(",
                        8 * index_bytes_, group_size_, kEntryPoint);
  for (const std::string& parameter : parameters_) {
    const bool first = &parameter == parameters_.data();
    const bool fits = source.size() - source.rfind('\n') + parameter.size() < kLineWidth;
    source.append(first ? "" : ",").append(first || !fits ? "\n    " : " ").append(parameter);
  }
  source.append(") {\n").append(opening_).append(body_).append("}\n");
  return {std::move(source), std::move(arguments_), groups, group_size_, std::move(summary)};
}

Index largest_number(const Box& box) {
  Index largest = box.volume();
  for (const Track& track : box.tracks) {
    Index span = 0;
    for (std::size_t i = 0; i < box.sizes.size(); ++i) {
      span += (box.sizes[i] - 1) * std::abs(track.strides[i]);
    }
    largest = std::max(largest, span);
  }
  return largest;
}

}  // namespace plica::gpu
