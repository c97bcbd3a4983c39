#include "backend/gpu/codegen/frame.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <sstream>

#include "backend/gpu/codegen/library.h"
#include "backend/gpu/tuning.h"
#include "base/checked.h"
#include "base/text.h"

namespace plica::gpu {
namespace {

using Use = Routine::Memory::Use;

constexpr int kSlotBytes = 16;
constexpr std::size_t kLineWidth = 96;

}  // namespace

int argument_bytes(const Routine& routine) {
  return static_cast<int>(std::ssize(routine.memory) * (kSlotBytes + 8) +
                          std::ssize(routine.numbers) * routine.index_bytes);
}

// It has few different sizes, because it is part of the text.
Index scratch_bytes(const plan::Bands& bands) {
  return round_up(bands.scratch_bytes, std::max<Index>(power_up_to(bands.scratch_bytes) / 4, 256));
}

Frame::Frame(const Setting& setting) : setting_(setting) { depth_ = 1; }

// Numbers leave room for all the slots that a plan lets one kernel have.
std::string Frame::number(Index value, int bytes) {
  const int reserved =
      static_cast<int>(std::max((setting_.bands != nullptr ? 2 : 1) * tuning().limits.reads + 1,
                                slots_.size())) *
      kSlotBytes;
  if (number_bytes_ + bytes + reserved > setting_.hardware.argument_bytes) {
    return fmt::format("(i{}){:#x}", 8 * bytes, static_cast<std::uint64_t>(value));
  }
  number_bytes_ += bytes;
  std::string name = fmt::format("p{}", parameters_.size());
  parameters_.push_back(
      {fmt::format("i{} {}", 8 * bytes, name), {Argument::Kind::kNumber, 0, value, bytes}});
  return name;
}

std::string Frame::parameters_of(int slot, Use use) {
  const auto [entry, is_new] =
      slots_.try_emplace({slot, use}, fmt::format("slot{}", slots_.size()));
  const std::string& name = entry->second;
  if (is_new && use == Use::kConstant) {
    parameters_.push_back({"u64 " + name + "_low", {Argument::Kind::kConstant, slot, 0}});
    parameters_.push_back({"u64 " + name + "_high", {Argument::Kind::kConstant, slot, 8}});
  } else if (is_new) {
    parameters_.push_back({{}, {Argument::Kind::kBuffer, slot, 0}, use});
    parameters_.push_back({"i64 " + name + "_offset", {Argument::Kind::kOffset, slot, 0}});
  }
  return name;
}

// A pointer is RESTRICT unless another reaches its memory and one of the two writes.
std::string Frame::pointer_to(int slot, Use use) const {
  const bool is_aliased = std::ranges::any_of(slots_ | std::views::keys, [&](const auto& other) {
    return other != std::pair(slot, use) && other.second != Use::kConstant &&
           (use == Use::kWritten || other.second == Use::kWritten) &&
           setting_.may_alias(slot, other.first);
  });
  return fmt::format("GLOBAL {}u8* {}{}", use == Use::kRead ? "const " : "",
                     is_aliased ? "" : "RESTRICT ", slots_.at({slot, use}));
}

std::string Frame::declaration_of(const Routine::Memory& memory) {
  const plan::Bands* const bands = setting_.bands;
  if (setting_.is_local(memory.slot)) {
    return fmt::format("LOCAL u8* const {} = (LOCAL u8*)local_words + {};\n", memory.name,
                       number(bands->slots[memory.slot].scratch + memory.origin, 4));
  }
  const std::string slot =
      parameters_of(bands != nullptr ? bands->slots[memory.slot].slot : memory.slot, memory.use);
  std::string origin = number(memory.origin, 8);
  if (const Index advance = setting_.advance(memory.slot))
    origin += " + band * " + number(advance, 8);
  if (memory.use == Use::kConstant) {
    return fmt::format("const u64 {0}_low = {1}_low, {0}_high = {1}_high, {0}_origin = {2};\n",
                       memory.name, slot, origin);
  }
  return fmt::format("GLOBAL {0}u8* const {1} = {2} + ({2}_offset + {3});\n",
                     memory.use == Use::kRead ? "const " : "", memory.name, slot, origin);
}

std::vector<std::string> Frame::admit(const Routine& routine) {
  std::string opening =
      fmt::format("typedef i{0} index; typedef u{0} count;\ncount group = number_of_group;\n",
                  8 * routine.index_bytes);
  if (routine.local_bytes > 0) {
    opening += fmt::format("LOCAL u8* const local_bytes = (LOCAL u8*)local_words + {};\n",
                           setting_.bands != nullptr ? scratch_bytes(*setting_.bands) : 0);
  }
  for (const Routine::Memory& memory : routine.memory) opening += declaration_of(memory);
  for (const auto& [name, value] : routine.numbers) {
    opening += fmt::format("const index {} = {};\n", name, number(value, routine.index_bytes));
  }
  for (const std::string& function : routine.functions) {
    if (std::ranges::count(functions_, function) == 0) functions_.push_back(function);
  }
  local_bytes_ = std::max(local_bytes_, routine.local_bytes);
  summary_ += (summary_.empty() ? "" : "; ") + routine.summary;
  std::vector<std::string> phases = routine.phases;
  for (std::string& phase : phases) phase.insert(0, opening);
  return phases;
}

void Frame::run(const std::string& phase, const std::string& group) {
  line("const u32 number_of_group = {};", group);
  std::istringstream lines(phase);
  for (std::string text; std::getline(lines >> std::ws, text);) add(text);
}

void Frame::run_all(const Routine& routine, const std::string& group) {
  const std::vector<std::string> phases = admit(routine);
  for (const std::string& phase : phases) {
    if (&phase != phases.data()) line("BARRIER();");
    line("{{");
    run(phase, group);
    close();
  }
}

Launch Frame::finish(Index groups) {
  const std::string functions = joined(functions_, "", std::identity());
  Launch launch{library_for(functions + text_) + functions,
                {},
                groups,
                setting_.group_size(),
                std::move(summary_)};
  std::string& source = launch.source;
  source += fmt::format("KERNEL({}) {}(", launch.group_size, kEntryPoint);
  // Only now are all the pointers known.
  for (Parameter& each : parameters_) {
    if (each.argument.kind == Argument::Kind::kBuffer)
      each.declaration = pointer_to(each.argument.slot, each.use);
  }
  // The wide ones come first, so that none is padded.
  std::ranges::stable_sort(parameters_, std::greater(),
                           [](const Parameter& each) { return each.argument.bytes; });
  for (const auto& [declaration, argument, use] : parameters_) {
    const bool first = launch.arguments.empty();
    const bool fits = source.size() - source.rfind('\n') + declaration.size() < kLineWidth;
    source.append(first ? "" : ",").append(first || !fits ? "\n    " : " ").append(declaration);
    launch.arguments.push_back(argument);
  }
  source += ") {\n";
  if (setting_.bands != nullptr) local_bytes_ += scratch_bytes(*setting_.bands);
  if (local_bytes_ > 0) {
    source += fmt::format("  SHARED u128 local_words[{}];\n", ceil_div(local_bytes_, kWidestWord));
  }
  source.append(text_).append("}\n");
  return launch;
}

}  // namespace plica::gpu
