// Times the chains of a workload file into existing memory, each beside the fastest plain copy of
// as many bytes on as many threads, or on a device beside its own copy and a naive kernel.
#include <fmt/core.h>
#include <plica/plica.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "copy_limit.h"
#include "device_peers.h"
#include "runtime/threads.h"
#include "support/oracle.h"
#include "timing.h"

namespace plica::bench {
namespace {

using Json = nlohmann::json;
using testing::Oracle;

constexpr int kCheckedElements = 100000;

Indices integers(const Json& list) { return list.get<std::vector<Index>>(); }

template <class Array>
Array sliced(const Array& array, const Json& triples) {
  Ranges bounds;
  Strides steps;
  for (const Json& triple : triples) {
    bounds.push_back({triple.at(0), triple.at(1)});
    steps.push_back(triple.at(2));
  }
  return array.slice(bounds, steps);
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

// Memory that is kept from chain to chain, and so is faulted in only once.
class Arena {
 public:
  explicit Arena(std::uint64_t seed) : random_(seed) {}

  // It holds random bytes when new.
  Tensor tensor(const Shape& shape, DType dtype) {
    const Index count = Layout(shape).numel();
    const Index bytes = count * itemsize(dtype);
    if (bytes > memory_.size()) {
      memory_ = Tensor();
      memory_ = empty({(bytes / 8 + 1) * 8}, uint8);
      // The memory is plica's alone again once this export has gone.
      const SharedMemory shared = memory_.share(true);
      std::generate_n(static_cast<std::uint64_t*>(shared.data), bytes / 8 + 1, std::ref(random_));
    }
    return memory_[Slice{0, bytes}].reshape({count, itemsize(dtype)}).bitcast(dtype).reshape(shape);
  }

 private:
  std::mt19937_64 random_;
  Tensor memory_ = empty({0}, uint8);
};

// Compares both ends of the result and a random sample of it with the oracle.
void check(const Tensor& source, const Tensor& result, const Oracle& oracle) {
  const auto* const from = static_cast<const char*>(source.share().data);
  const auto* const to = static_cast<const char*>(result.share().data);
  const View places(result.shape(), result.share().strides);
  const Index size = itemsize(source.dtype());
  const char zero[16] = {};
  std::mt19937_64 random(2);
  for (Index i = -1; i < kCheckedElements; ++i) {
    const Index at =
        (i < 1 ? result.size() + i : static_cast<Index>(random() >> 1)) % result.size();
    const Indices index = oracle.index_of(at);
    const Index cell = oracle.cell(index);
    const char* const expected = cell < 0 ? zero : from + cell * size;
    if (std::memcmp(to + places.linear_index(index) * size, expected, size) != 0) {
      throw std::runtime_error(fmt::format("element {} of the result is wrong", at));
    }
  }
}

struct Options {
  std::string path;
  std::string filter;
  std::string device = "cpu";
  int rounds = 15;
  bool explain = false;
};

class Benchmark {
 public:
  explicit Benchmark(Options options) : options_(std::move(options)), device_(options_.device) {}

  void run() {
    std::ifstream file(options_.path);
    if (!file) throw std::runtime_error("cannot open " + options_.path);
    const bool on_cpu = device_ == Device();
    fmt::print("Medians of {} rounds on {}\n{:<28} {:>7} {:>9} {:>9} {:>7} {:>6}{}\n",
               options_.rounds,
               on_cpu ? fmt::format("{} threads", num_threads()) : std::string(device_.model()),
               "chain", "MB", "plica ms", on_cpu ? "limit ms" : "copy ms", "speed", "GB/s",
               on_cpu ? "" : "  naive ms    gain");
    std::vector<double> shares;
    for (const Json& workload : Json::parse(file)) {
      const std::string name = workload.at("name");
      if (name.find(options_.filter) != std::string::npos) shares.push_back(measure(workload));
    }
    if (shares.empty()) throw std::runtime_error("no name has \"" + options_.filter + "\" in it");
    fmt::print("geometric mean {:.0f}%, median {:.0f}%, 5th percentile {:.0f}%, lowest {:.0f}%\n",
               geometric_mean(shares), quantile(shares, 0.5), quantile(shares, 0.05),
               quantile(shares, 0));
    if (on_cpu) return;
    fmt::print("over the naive kernel: geometric mean {:.2f}x, lowest {:.2f}x\n",
               geometric_mean(gains_), quantile(gains_, 0));
  }

 private:
  // The milliseconds of the fastest plain copy and of plica. plica runs after each way to copy, so
  // that none finds its source in the cache.
  std::vector<double> race_on_cpu(const Json& steps, const Tensor& source, const Tensor& result,
                                  Index bytes) {
    const SharedMemory from = plain_sources_.tensor({bytes}, uint8).share();
    const SharedMemory to = plain_results_.tensor({bytes}, uint8).share(true);
    const Index threads = num_threads();
    std::vector<std::function<void()>> contenders;
    for (int way = 0; way < plica_copy_ways(); ++way) {
      contenders.emplace_back([&, way] {
        parallel_for(threads, [&](Index thread) {
          plica_copy_share(way, static_cast<char*>(to.data), static_cast<const char*>(from.data),
                           bytes, thread, threads);
        });
      });
      std::memset(to.data, 0, bytes);
      contenders.back()();
      if (std::memcmp(to.data, from.data, bytes) != 0)
        throw std::runtime_error("a plain copy is wrong");
      contenders.emplace_back([&] { result.assign(apply_chain(source, steps)); });
    }
    const std::vector<double> times = race(options_.rounds, contenders);
    std::vector<double> copies;
    std::vector<double> ours;
    for (std::size_t i = 0; i < times.size(); ++i) (i % 2 == 0 ? copies : ours).push_back(times[i]);
    return {quantile(copies, 0), quantile(ours, 0.5)};
  }

  // The same, and those of the naive kernel, whose result must be plica's.
  std::vector<double> race_on_device(const Json& steps, const Tensor& source, const Tensor& result,
                                     Index bytes) const {
    const Tensor there = source.to(device_);
    const Tensor ours = empty_like(result, {.device = device_});
    const Tensor theirs = empty_like(ours);
    const Tensor plain = ones({2, bytes}, uint8, Order::C, device_);
    const NaiveKernel naive(apply_chain(NaiveIndex(source.shape()), steps), there, theirs);
    const auto waited = [](auto work) {
      const auto and_wait = [work] {
        work();
        synchronize();
      };
      and_wait();  // This compiles.
      return and_wait;
    };
    std::vector<double> times =
        race(options_.rounds, {waited([&] { copy_buffer(plain[0], plain[1]); }),
                               waited([&] { ours.assign(apply_chain(there, steps)); }),
                               waited([&] { naive.run(); })});
    result.assign(ours.cpu());
    if (std::memcmp(ours.share().data, theirs.share().data, ours.size() * itemsize(ours.dtype())) !=
        0) {
      throw std::runtime_error("the naive kernel gives another result");
    }
    return times;
  }
  // Prints one line of the table, and returns the chain's speed as a percentage of the copy's.
  double measure(const Json& workload) {
    const Json& steps = workload.at("ops");
    const DType dtype = parse_dtype(workload.at("dtype").get<std::string>());
    const Tensor source = sources_.tensor(integers(workload.at("shape")), dtype);
    const Oracle oracle = apply_chain(Oracle::numbered(source.shape()), steps);
    const Json into = workload.value("into", Json{{"shape", oracle.shape}, {"ops", Json::array()}});
    const Tensor result =
        apply_chain(results_.tensor(integers(into.at("shape")), dtype), into.at("ops"));
    const Index written = result.size() * itemsize(dtype);

    // A copy reads as much as it writes, so this one moves as many bytes as the chain must.
    const auto touched = [&](const char* key) {
      return std::max(written, workload.value(key, written));
    };
    const Index bytes = (touched("read_bytes") + touched("written_bytes")) / 2;
    const std::vector<double> times = device_ == Device()
                                          ? race_on_cpu(steps, source, result, bytes)
                                          : race_on_device(steps, source, result, bytes);
    check(source, result, oracle);
    const double megabytes = static_cast<double>(written) / 1e6;
    fmt::print("{:<28} {:>7.1f} {:>9.2f} {:>9.2f} {:>6.0f}% {:>6.1f}",
               workload.at("name").get<std::string>(), megabytes, times[1], times[0],
               100 * times[0] / times[1], megabytes / times[1]);
    if (times.size() > 2)
      fmt::print(" {:>9.2f} {:>6.2f}x", times[2], gains_.emplace_back(times[2] / times[1]));
    fmt::print("\n");
    if (options_.explain)
      fmt::print("{}\n{}\n", workload.dump(), explain(apply_chain(source.to(device_), steps)));
    std::fflush(stdout);
    return 100 * times[0] / times[1];
  }

  Options options_;
  Device device_;
  std::vector<double> gains_;
  Arena sources_{1};
  Arena results_{2};
  Arena plain_sources_{3};
  Arena plain_results_{4};
};

}  // namespace
}  // namespace plica::bench

int main(int argc, char** argv) {
  try {
    plica::bench::Options options;
    CLI::App app("Times layout chains beside the fastest plain copy.");
    app.add_option("WORKLOADS", options.path, "A JSON file of chains")->required();
    app.add_option("NAME", options.filter, "A part of the names of those to time");
    app.add_option("--device", options.device, "cpu, or an OpenCL device");
    app.add_option("--rounds", options.rounds)->check(CLI::PositiveNumber);
    app.add_flag("--explain", options.explain, "Show each chain, and its plan for new memory");
    CLI11_PARSE(app, argc, argv);
    plica::bench::Benchmark(options).run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plica_bench: %s\n", error.what());
    return 1;
  }
}
