// Times the chains of a workload file into existing memory, each beside a memcpy of as many bytes
// on as many threads. Usage: plica_bench WORKLOADS.json [PART OF A NAME]
#include <fmt/core.h>
#include <plica/plica.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <span>

#include "runtime/threads.h"
#include "support/oracle.h"

namespace plica {
namespace {

using Json = nlohmann::json;
using testing::Oracle;

constexpr int kRounds = 15;
constexpr int kCheckedElements = 100000;

Indices integers(const Json& list) { return list.get<std::vector<Index>>(); }

Oracle sliced(const Oracle& oracle, const Json& triples) {
  Ranges bounds;
  Strides steps;
  for (const Json& triple : triples) {
    bounds.push_back({triple.at(0), triple.at(1)});
    steps.push_back(triple.at(2));
  }
  return oracle.slice(bounds, steps);
}

Tensor sliced(const Tensor& tensor, const Json& triples) {
  std::vector<Subscript> slices;
  for (const Json& triple : triples) {
    slices.emplace_back(Slice{triple.at(0).get<Index>(), triple.at(1).get<Index>(), triple.at(2)});
  }
  return tensor.index(slices);
}

template <class Array>
Array apply_step(const Array& array, const Json& step) {
  const std::string name = step.at(0);
  const Json& first = step.at(1);
  if (name == "permute") return array.permute(integers(first));
  if (name == "flip") return array.flip(integers(first));
  if (name == "reshape") return array.reshape(integers(first));
  if (name == "expand") return array.expand(integers(first));
  if (name == "roll") return array.roll(integers(first), integers(step.at(2)));
  if (name == "window") return array.window(first, step.at(2), step.at(3));
  if (name == "slice") return sliced(array, first);
  if (name != "pad") throw std::runtime_error("there is no operation " + name);
  Paddings pairs;
  for (const Json& pair : first) pairs.push_back({pair.at(0), pair.at(1)});
  return array.pad(pairs);
}

template <class Array>
Array apply_chain(Array array, const Json& steps) {
  for (const Json& step : steps) array = apply_step(array, step);
  return array;
}

Tensor random_tensor(const Shape& shape, DType dtype) {
  const Index bytes = Layout(shape).numel() * itemsize(dtype);
  const Tensor words = empty({bytes / 8 + 1}, uint64);
  std::generate_n(words.mutable_data<std::uint64_t>(), words.size(), std::mt19937_64(1));
  const SharedMemory memory = words.share(true);
  return from_memory(memory.data, dtype, shape, {}, memory.owner);
}

// Compares both ends of the result and a random sample of it with the oracle.
void check(const Tensor& source, const Tensor& result, const Oracle& oracle) {
  const auto* const from = static_cast<const char*>(source.share().data);
  const auto* const to = static_cast<const char*>(result.share().data);
  const Index size = itemsize(source.dtype());
  const char zero[16] = {};
  std::mt19937_64 random(2);
  for (Index i = -1; i < kCheckedElements; ++i) {
    const Index at =
        (i < 1 ? result.size() + i : static_cast<Index>(random() >> 1)) % result.size();
    const Index cell = oracle.cell(oracle.index_of(at));
    if (std::memcmp(to + at * size, cell < 0 ? zero : from + cell * size, size) != 0) {
      throw std::runtime_error(fmt::format("element {} of the result is wrong", at));
    }
  }
}

template <class Work>
double milliseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// Prints one line of the table, and returns the chain's speed as a share of memcpy's.
double measure(const Json& workload) {
  const Json& steps = workload.at("ops");
  const Tensor source = random_tensor(integers(workload.at("shape")),
                                      parse_dtype(workload.at("dtype").get<std::string>()));
  const Oracle oracle = apply_chain(Oracle::numbered(source.shape()), steps);
  const Tensor result = zeros(oracle.shape, source.dtype());
  const Index bytes = result.size() * itemsize(result.dtype());

  const Tensor plain_source = ones({bytes}, uint8);
  const Tensor plain_result = zeros({bytes}, uint8);
  const auto* const from = plain_source.data<std::uint8_t>();
  auto* const to = plain_result.mutable_data<std::uint8_t>();
  const Index threads = num_threads();
  const auto copy_share = [&](Index thread) {
    const Index begin = bytes * thread / threads;
    std::memcpy(to + begin, from + begin, bytes * (thread + 1) / threads - begin);
  };

  // The two take turns, so that both see the same noise and neither finds its data in the cache.
  std::vector<double> ours;
  std::vector<double> plain;
  for (int round = 0; round < kRounds; ++round) {
    plain.push_back(milliseconds([&] { parallel_for(threads, copy_share); }));
    ours.push_back(milliseconds([&] { result.assign(apply_chain(source, steps)); }));
  }
  check(source, result, oracle);
  const double share = median(plain) / median(ours);
  fmt::print("{:<28} {:>6.1f} {:>9.2f} {:>9.2f} {:>6.0f}%\n",
             workload.at("name").get<std::string>(), static_cast<double>(bytes) / 1e6, median(ours),
             median(plain), 100 * share);
  return share;
}

void run(const std::string& path, const std::string& filter) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  fmt::print("Medians of {} rounds on {} threads\n{:<28} {:>6} {:>9} {:>9} {:>7}\n", kRounds,
             num_threads(), "chain", "MB", "plica ms", "memcpy ms", "speed");
  double log_sum = 0;
  int count = 0;
  for (const Json& workload : Json::parse(file)) {
    if (workload.at("name").get<std::string>().find(filter) == std::string::npos) continue;
    log_sum += std::log(measure(workload));
    ++count;
  }
  if (count == 0) throw std::runtime_error("no chain has \"" + filter + "\" in its name");
  fmt::print("{:<55} {:>6.0f}%\n", "geometric mean", 100 * std::exp(log_sum / count));
}

}  // namespace
}  // namespace plica

int main(int argc, char** argv) {
  try {
    if (argc < 2 || argc > 3) throw std::runtime_error("give WORKLOADS.json [PART OF A NAME]");
    plica::run(argv[1], argc > 2 ? argv[2] : "");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plica_bench: %s\n", error.what());
    return 1;
  }
}
