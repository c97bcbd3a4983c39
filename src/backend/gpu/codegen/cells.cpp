#include "backend/gpu/codegen/cells.h"

#include <bit>
#include <cstdlib>
#include <vector>

#include "backend/gpu/codegen/steps.h"
#include "backend/gpu/codegen/words.h"

namespace plica::gpu {

using plan::kDestination;
using plan::kFirstRead;

namespace {

std::vector<std::string> load_words(RoutineText& text, const Stream& stream,
                                    const std::string& offset, Index bytes, Index count) {
  std::vector<std::string> words;
  words.reserve(count);
  for (Index i = 0; i < count; ++i) {
    words.push_back(text.variable(bits_type(bytes),
                                  stream.at(fmt::format("{} + {}", offset, i * bytes), bytes)));
  }
  return words;
}

std::vector<std::string> load_skewed(RoutineText& text, const Stream& stream,
                                     const std::string& offset, Index count) {
  const std::string skew = text.variable(
      "index", fmt::format("(u32)(u64)({} + {}) % {}", stream.name, offset, kSkewedWord));
  std::vector<std::string> words =
      load_words(text, stream, offset + " - " + skew, kSkewedWord, count + 1);
  for (Index i = 0; i < count; ++i) {
    words[i] = text.variable(
        "u32", fmt::format("(u32)(((u64){} << 32 | {}) >> 8 * {})", words[i + 1], words[i], skew));
  }
  words.pop_back();
  return words;
}

}  // namespace

int Work::itemsize(std::size_t map) const {
  return map == kDestination ? program.written() : program.reads[map - kFirstRead].itemsize;
}

int Work::slot(std::size_t map) const {
  return map == kDestination ? setting.output : program.reads[map - kFirstRead].slot;
}

Index Work::start(std::size_t map) const {
  return setting.residue(slot(map)) + box.maps[map].offset;
}

Index Work::word(std::size_t map, Index most, Index shift, std::span<const Index> strides) const {
  return alignment(kWidestWord, {most, start(map) + shift, setting.advance(slot(map))}, strides);
}

Stream Work::declare(RoutineText& text, std::size_t map, Index origin) const {
  if (map == kDestination) return text.output(setting.output, origin);
  return text.input(stream_name(map), program.reads[map - kFirstRead], origin);
}

std::string stream_name(std::size_t map) {
  return map == kDestination ? "out" : fmt::format("in{}", map - kFirstRead);
}

Index alignment(Index most, std::initializer_list<Index> numbers, std::span<const Index> more) {
  Index all = most;
  for (const Index number : numbers) all |= number;
  for (const Index number : more) all |= number;
  return Index{1} << std::countr_zero(static_cast<std::uint64_t>(all));
}

void load_cell(RoutineText& text, const Stream& stream, const std::string& offset, int itemsize,
               Spread spread, Range places, const std::string& values) {
  const Index count = places.size();
  const auto set = [&](Index i, const std::string& value) {
    text.line("{}[{}] = {};", values, places.begin + i, value);
  };
  if (count == 1 || spread.stride == 0) {
    const std::string value = text.variable(bits_type(itemsize), stream.at(offset, itemsize));
    for (Index i = 0; i < count; ++i) set(i, value);
    return;
  }
  if (std::abs(spread.stride) != itemsize) {
    const std::string first = text.variable("index", offset);
    const std::string stride = text.number(stream.name + "_stride", spread.stride);
    for (Index i = 0; i < count; ++i)
      set(i, stream.at(fmt::format("{} + {} * {}", first, i, stride), itemsize));
    return;
  }
  const bool backwards = spread.stride < 0;
  const std::string lowest = text.variable(
      "index", fmt::format("{} - {}", offset, backwards ? (count - 1) * itemsize : 0));
  const Index word = spread.skewed ? kSkewedWord : spread.word;
  const Index per_word = word / itemsize;
  const std::vector<std::string> words =
      spread.skewed ? load_skewed(text, stream, lowest, count / per_word)
                    : load_words(text, stream, lowest, word, count / per_word);
  for (Index i = 0; i < count; ++i) {
    set(backwards ? count - 1 - i : i, piece_of(words[i / per_word], word, itemsize, i % per_word));
  }
}

void compute_cell(RoutineText& text, const plan::Program& program, Index count,
                  const std::string& suffix, const std::string& results) {
  std::vector<std::string> values;
  values.reserve(program.reads.size());
  for (std::size_t i = 0; i < program.reads.size(); ++i) {
    values.push_back(fmt::format("{}_cell{}[k]", stream_name(kFirstRead + i), suffix));
  }
  text.line("{} {}[{}];", bits_type(program.written()), results, count);
  text.line("UNROLL for (int k = 0; k < {}; ++k) {{", count);
  const std::string result = print_steps(text, program, values);
  text.line("{}[k] = {};", results, result);
  text.close();
}

void store_cell(RoutineText& text, const Stream& out, const std::string& offset, int itemsize,
                Index count, const std::string& values) {
  std::vector<std::string> pieces;
  pieces.reserve(count);
  for (Index i = 0; i < count; ++i) pieces.push_back(fmt::format("{}[{}]", values, i));
  text.line("{} = {};", out.at(offset, count * itemsize), word_of(pieces, itemsize));
}

}  // namespace plica::gpu
