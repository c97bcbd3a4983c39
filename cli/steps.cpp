#include "steps.h"

#include <fmt/format.h>

#include <optional>
#include <vector>

#include "value_steps.h"

namespace plica::cli {
namespace {

Indices fields(Text text, std::size_t fewest, std::size_t most) {
  Indices values = integers(text, ':');
  if (values.size() < fewest || values.size() > most) {
    throw UsageError(fmt::format("{:?} has the wrong number of fields", text));
  }
  return values;
}

Subscript subscript(Text text) {
  if (text == "...") return ellipsis;
  if (text == "None") return newaxis;
  std::vector<Text> parts = split(text, ':');
  if (parts.size() < 2) return integer(text);
  if (parts.size() > 3) throw UsageError(fmt::format("{:?} has more than two colons", text));
  parts.resize(3);
  const auto bound = [](Text part) {
    return part.empty() ? std::nullopt : std::optional(integer(part));
  };
  return Slice{bound(parts[0]), bound(parts[1]), bound(parts[2]).value_or(1)};
}

// A step that passes a list of integers to a member of Tensor.
template <Tensor (Tensor::*kMove)(const Indices&) const>
Step list_step(Text text) {
  return {[list = integers(text)](const Tensor& tensor) { return (tensor.*kMove)(list); }};
}

Step bitcast_step(Text text) {
  return {
      .apply = [dtype = element_type(text)](const Tensor& tensor) { return tensor.bitcast(dtype); },
      .hides_loss = true};
}

Step slice_step(Text text) {
  std::vector<Subscript> subscripts;
  for (const Text field : split(text, ',')) subscripts.push_back(subscript(field));
  return {[subscripts](const Tensor& tensor) { return tensor.index(subscripts); }};
}

Step pad_step(Text text) {
  const std::size_t at = text.find('@');
  const Text filling = at == Text::npos ? "constant" : trimmed(text.substr(at + 1));
  const std::optional<Scalar> value = try_scalar(filling);
  const PadMode mode = value ? PadMode::Constant : parse_pad_mode(filling);
  Paddings pairs;
  for (const Text field : split(text.substr(0, at), ',')) {
    const Indices pair = fields(field, 1, 2);
    pairs.push_back({pair.front(), pair.back()});
  }
  return {[=](const Tensor& tensor) { return tensor.pad(pairs, mode, value.value_or(0)); }};
}

Step roll_step(Text text) {
  Axes axes;
  Indices shifts;
  for (const Text field : split(text, ',')) {
    const Indices pair = fields(field, 2, 2);
    axes.push_back(pair[0]);
    shifts.push_back(pair[1]);
  }
  return {[=](const Tensor& tensor) { return tensor.roll(shifts, axes); }};
}

Step window_step(Text text) {
  Indices values = fields(text, 2, 3);
  values.resize(3, 1);
  return {[=](const Tensor& tensor) { return tensor.window(values[0], values[1], values[2]); }};
}

Step resize_step(Text text) {
  const std::size_t at = text.find('@');
  const ResizeMethod method =
      at == Text::npos ? ResizeMethod::Linear : parse_resize_method(trimmed(text.substr(at + 1)));
  Axes axes;
  Shape sizes;
  for (const Text field : split(text.substr(0, at), ',')) {
    const Indices pair = fields(field, 1, 2);
    if (pair.size() == 2) axes.push_back(pair[0]);
    sizes.push_back(pair.back());
  }
  if (sizes.empty()) throw UsageError("there is no size");
  if (!axes.empty() && axes.size() != sizes.size()) throw UsageError("name every axis, or none");
  return {[=](const Tensor& tensor) { return resize(tensor, sizes, axes, method); }};
}

template <Tensor (*kApply)(const Tensor&, Text, const Sizes&)>
Step pattern_step(Text text) {
  const std::vector<Text> parts = split(text, ',');
  Sizes sizes;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::vector<Text> pair = split(parts[i], '=');
    if (pair.size() != 2) throw UsageError(fmt::format("{:?} is not NAME=SIZE", parts[i]));
    sizes.push_back({std::string(pair[0]), integer(pair[1])});
  }
  const std::string pattern(parts.empty() ? "" : parts[0]);
  static_cast<void>(Transform(pattern, sizes));  // Finds the faults that no file could mend.
  return {[=](const Tensor& tensor) { return kApply(tensor, pattern, sizes); }};
}

constexpr StepKind kStepKinds[] = {
    {"--rearrange", "PATTERN[,NAME=SIZE...]", "'(h p) w c -> p h w c, p=2'",
     "Split, reorder and merge axes as in einops", pattern_step<rearrange>},
    {"--repeat", "PATTERN[,NAME=SIZE...]", "'h w -> h w c, c=3'",
     "The same, with new axes that repeat the values", pattern_step<repeat>},
    {"--permute", "AXES", "2,0,1", "Reorder the axes", list_step<&Tensor::permute>},
    {"--flip", "AXES", "0,2", "Reverse these axes", list_step<&Tensor::flip>},
    {"--reshape", "SHAPE", "3,-1", "Change the shape; one size may be -1",
     list_step<&Tensor::reshape>},
    {"--slice", "INDEX,...", "10:-10,::2",
     "Index as NumPy does, with integers, slices, None and ...", slice_step},
    {"--pad", "BEFORE:AFTER,...[@FILL]", "8:8,8:8,0:0@reflect",
     "Pad each axis; FILL is a number (default 0), reflect, symmetric, wrap or edge", pad_step},
    {"--expand", "SHAPE", "4,3,224,224", "Broadcast to this shape", list_step<&Tensor::expand>},
    {"--tile", "REPEATS", "2,2,1", "Repeat along each axis", list_step<&Tensor::tile>},
    {"--roll", "AXIS:SHIFT,...", "0:-3,1:-3", "Rotate these axes", roll_step},
    {"--window", "AXIS:SIZE[:STEP]", "1:400:160", "Slide a window; its own axis goes last",
     window_step},
    {"--resize", "[AXIS:]SIZE,...[@METHOD]", "0:224,1:224@cubic",
     "Resample these axes or the last; METHOD is nearest, linear (default), cubic, lanczos or area",
     resize_step},
    {"--cast", "DTYPE[@saturate]", "float32",
     "Convert the elements; a value out of range is an error, or else clamped", cast_step},
    {"--scale", "NUMBER,...[@AXIS]", "1/255",
     "Multiply, by one number or by one per index of the last axis or AXIS", scale_step},
    {"--shift", "NUMBER,...[@AXIS]", "-0.485,-0.456,-0.406@1", "Add, likewise", shift_step},
    {"--bitcast", "DTYPE", "uint32", "Read the same bytes as another type", bitcast_step},
};

}  // namespace

std::span<const StepKind> step_kinds() { return kStepKinds; }

}  // namespace plica::cli
