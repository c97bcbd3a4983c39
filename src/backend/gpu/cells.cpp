#include "backend/gpu/cells.h"

#include <bit>
#include <cstdlib>
#include <vector>

#include "backend/gpu/steps.h"
#include "backend/gpu/words.h"

namespace plica::gpu {

using plan::kDestination;
using plan::kFirstRead;

int Work::itemsize(std::size_t track) const {
  return track == kDestination ? program.written() : program.reads[track - kFirstRead].itemsize;
}

Index Work::start(std::size_t track) const {
  const int slot = track == kDestination ? setting.output : program.reads[track - kFirstRead].slot;
  return setting.residue(slot) + box.tracks[track].offset;
}

Stream Work::declare(KernelText& text, std::size_t track, Index origin) const {
  if (track == kDestination) return text.output(setting.output, origin);
  return text.input(stream_name(track), program.reads[track - kFirstRead], origin);
}

std::string stream_name(std::size_t track) {
  return track == kDestination ? "out" : fmt::format("in{}", track - kFirstRead);
}

Index alignment(Index most, std::initializer_list<Index> numbers, std::span<const Index> more) {
  Index all = most;
  for (const Index number : numbers) all |= number;
  for (const Index number : more) all |= number;
  return Index{1} << std::countr_zero(static_cast<std::uint64_t>(all));
}

void load_cell(KernelText& text, const Stream& stream, const std::string& offset, int itemsize,
               Spread spread, Index count, const std::string& values) {
  if (count == 1 || spread.stride == 0) {
    const std::string value = text.variable(bits_type(itemsize), stream.at(offset, itemsize));
    for (Index i = 0; i < count; ++i) text.line("{}[{}] = {};", values, i, value);
    return;
  }
  const std::string first = text.variable("index", offset);
  if (std::abs(spread.stride) != itemsize) {
    const std::string stride = text.number(stream.name + "_stride", spread.stride);
    for (Index i = 0; i < count; ++i) {
      const std::string at = fmt::format("{} + {} * {}", first, i, stride);
      text.line("{}[{}] = {};", values, i, stream.at(at, itemsize));
    }
    return;
  }
  const Index lowest = spread.stride < 0 ? (count - 1) * spread.stride : 0;
  const Index per_word = spread.word / itemsize;
  for (Index done = 0; done < count; done += per_word) {
    const std::string at = fmt::format("{} + {}", first, lowest + done * itemsize);
    const std::string word = text.variable(bits_type(spread.word), stream.at(at, spread.word));
    for (Index i = 0; i < per_word; ++i) {
      text.line("{}[{}] = {};", values, spread.stride < 0 ? count - 1 - done - i : done + i,
                piece_of(word, spread.word, itemsize, i));
    }
  }
}

void store_cell(KernelText& text, const Stream& out, const std::string& offset,
                const plan::Program& program, Index count, const std::string& suffix) {
  const int itemsize = program.written();
  std::vector<std::string> values;
  values.reserve(program.reads.size());
  for (std::size_t i = 0; i < program.reads.size(); ++i) {
    values.push_back(fmt::format("{}_cell{}[k]", stream_name(kFirstRead + i), suffix));
  }
  text.line("{} results[{}];", bits_type(itemsize), count);
  text.line("UNROLL for (int k = 0; k < {}; ++k) {{", count);
  const std::string result = print_steps(text, program, values);
  text.line("results[k] = {};", result);
  text.close();
  std::vector<std::string> results;
  results.reserve(count);
  for (Index i = 0; i < count; ++i) results.push_back(fmt::format("results[{}]", i));
  text.line("{} = {};", out.at(offset, count * itemsize), word_of(results, itemsize));
}

}  // namespace plica::gpu
