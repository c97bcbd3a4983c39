#include "backend/gpu/gpu_executable.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "backend/gpu/codegen/calls.h"
#include "base/text.h"

namespace plica::gpu {
namespace {

constexpr std::size_t kMostAlignments = 256;

Value value_of(const Argument& argument, std::span<const Buffer> slots) {
  auto bits = static_cast<std::uint64_t>(argument.value);
  switch (argument.kind) {
    case Argument::Kind::kBuffer:
      return {reinterpret_cast<std::uintptr_t>(slots[argument.slot].base), sizeof(void*)};
    case Argument::Kind::kOffset:
      bits = slots[argument.slot].offset;
      break;
    case Argument::Kind::kConstant:
      std::memcpy(&bits, slots[argument.slot].host() + argument.value, sizeof(bits));
      break;
    case Argument::Kind::kNumber:
      break;
  }
  return {bits, argument.bytes};
}

std::string summary_of(const Routine& routine, const Setting& setting) {
  return fmt::format("{}, {} of {}", routine.summary, counted(routine.groups, "group", "groups"),
                     setting.group_size());
}

}  // namespace

GpuExecutable::GpuExecutable(GpuBackend& backend, plan::Plan planned)
    : Executable(std::move(planned)), backend_(backend) {
  for (const plan::Pass& pass : plan().passes) {
    const auto* const call = std::get_if<plan::Call>(&pass.work);
    if (call != nullptr && !has_routine(*call)) on_host_.emplace(&pass, pass);
  }
}

Setting GpuExecutable::setting_for(const plan::Pass& pass, std::span<const Buffer> slots) const {
  const Setting setting{backend_.driver().hardware(), pass.output, slots};
  // Only the last pass can have bands.
  const auto* const bands = std::get_if<plan::Bands>(&plan().passes.back().work);
  const auto is_it = [&](const plan::Pass& other) { return &other == &pass; };
  return bands != nullptr && std::ranges::any_of(bands->passes, is_it)
             ? within(*bands, pass, setting)
             : setting;
}

// A kernel that needs many registers may allow smaller groups than its device does.
GpuExecutable::Calls GpuExecutable::compile(std::size_t pass, Setting setting) const {
  auto calls = std::make_shared<std::vector<Call>>();
  for (Launch& launch : launches_of(plan().passes[pass], setting)) {
    std::shared_ptr<const Kernel> kernel = backend_.kernel_for(std::exchange(launch.source, {}));
    if (launch.group_size > 1 && kernel->group_size() < launch.group_size) {
      setting.hardware.group_size = launch.group_size / 2;
      return compile(pass, setting);
    }
    calls->push_back({std::move(launch), std::move(kernel)});
  }
  return calls;
}

GpuExecutable::Calls GpuExecutable::calls_for(std::size_t pass,
                                              std::span<const Buffer> slots) const {
  const Setting setting = setting_for(plan().passes[pass], slots);
  std::pair key(pass, std::string(1, static_cast<char>(setting.residue(setting.output))));
  for (const int slot : plan().passes[pass].inputs) {
    const bool in_place = setting.may_alias(slot, setting.output);
    key.second += static_cast<char>(setting.residue(slot) + (in_place ? kWidestWord : 0));
  }
  std::unique_lock lock(mutex_);
  if (const auto found = calls_.find(key); found != calls_.end()) return found->second;
  lock.unlock();
  Calls calls = compile(pass, setting);
  lock.lock();
  if (calls_.size() >= kMostAlignments * plan().passes.size()) calls_.clear();
  return calls_[std::move(key)] = std::move(calls);
}

// All kernels are built before the first runs, so a failed build writes nothing.
void GpuExecutable::run_pass(std::size_t pass, std::span<const Buffer> slots) const {
  backend_.driver().check_usable();
  if (const auto host = on_host_.find(&plan().passes[pass]); host != on_host_.end())
    return host->second.run(backend_, slots);
  const Calls calls = calls_for(pass, slots);
  std::vector<Value> values;
  for (const auto& [launch, kernel] : *calls) {
    values.clear();
    for (const Argument& argument : launch.arguments) values.push_back(value_of(argument, slots));
    kernel->launch(launch.groups, launch.group_size, values);
  }
  backend_.driver().submit(std::ssize(*calls));
}

std::string GpuExecutable::source() const {
  std::string text =
      fmt::format("\n// Each kernel follows this prelude.\n{}", backend_.driver().prelude());
  std::set<std::string> shown;
  for (std::size_t pass = 0; pass < plan().passes.size(); ++pass) {
    const plan::Pass& planned = plan().passes[pass];
    if (on_host_.contains(&planned)) continue;
    for (const Launch& launch : launches_of(planned, setting_for(planned))) {
      if (!shown.insert(launch.source).second) continue;
      text += fmt::format("\n// Pass {}: {}\n{}", pass + 1, launch.summary, launch.source);
    }
  }
  return text;
}

std::string GpuExecutable::on_pass(const plan::Pass& pass) const {
  if (on_host_.contains(&pass)) return "through the host";
  const Setting setting = setting_for(pass);
  std::string text =
      setting.bands != nullptr
          ? "by the band's group"
          : "in " + counted(std::ssize(launches_of(pass, setting)), "launch", "launches");
  if (const auto* const reduction = std::get_if<plan::Reduction>(&pass.work)) {
    text += ", " + summary_of(routine_for(*reduction, pass, setting), setting);
  }
  return text;
}

std::string GpuExecutable::on_call(const plan::Pass& pass) const {
  if (on_host_.contains(&pass)) return on_host_.at(&pass).describe();
  const Setting setting = setting_for(pass);
  return summary_of(routine_for(std::get<plan::Call>(pass.work), pass, setting), setting);
}

std::string GpuExecutable::on_region(const plan::Pass& pass, std::size_t region) const {
  return counted(std::ssize(std::get<plan::Regions>(pass.work)[region].parts), "box", "boxes");
}

std::string GpuExecutable::on_part(const plan::Pass& pass, std::size_t region,
                                   std::size_t part) const {
  const Setting setting = setting_for(pass);
  return summary_of(routine_for(std::get<plan::Regions>(pass.work)[region].parts[part], setting),
                    setting);
}

}  // namespace plica::gpu
