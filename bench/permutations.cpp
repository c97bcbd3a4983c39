// Times permutations into existing memory in plica, xtensor and Eigen, and what a view costs.
#define EIGEN_USE_THREADS

#include <fmt/core.h>
#include <plica/plica.h>

#include <array>
#include <complex>
#include <unsupported/Eigen/CXX11/Tensor>
#include <xtensor/xadapt.hpp>
#include <xtensor/xarray.hpp>
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xnoalias.hpp>
#include <xtensor/xstrided_view.hpp>

#include "timing.h"

namespace plica::bench {
namespace {

constexpr int kRounds = 5;
constexpr int kCalls = 100000;

struct Ratios {
  std::vector<double> xtensor;
  std::vector<double> eigen;
};

// Both peers get the rank at compile time, which is their fastest form.
template <class T, std::size_t kRank>
void permutation(const char* name, const Index (&sizes)[kRank], const Index (&order)[kRank],
                 const Eigen::ThreadPoolDevice& pool, Ratios& ratios) {
  const Tensor source =
      arange(0, 251)
          .tile({Layout(sizes).numel() / 251 + 1})[Slice{0, Layout(sizes).numel()}]
          .astype(dtype_of<T>)
          .reshape(sizes)
          .copy();
  const Shape shape = source.permute(order).shape();
  const std::array<Tensor, 3> results = {zeros(shape, source.dtype()), zeros(shape, source.dtype()),
                                         zeros(shape, source.dtype())};

  const auto axes = std::to_array(order);
  std::array<std::size_t, kRank> from{};
  std::array<std::size_t, kRank> to{};
  std::ranges::copy(sizes, from.begin());
  std::ranges::copy(shape, to.begin());

  const auto x_source = xt::adapt(source.data<T>(), source.size(), xt::no_ownership(), from);
  auto x_result = xt::adapt(results[1].mutable_data<T>(), source.size(), xt::no_ownership(), to);
  using Array = Eigen::Tensor<T, kRank, Eigen::RowMajor>;
  const Eigen::TensorMap<const Array> e_source(source.data<T>(), std::to_array(sizes));
  std::array<Index, kRank> e_shape{};
  std::ranges::copy(shape, e_shape.begin());
  Eigen::TensorMap<Array> e_result(results[2].mutable_data<T>(), e_shape);

  const std::vector<double> times =
      race(kRounds, {[&] { results[0].assign(source.permute(order)); },
                     [&] { xt::noalias(x_result) = xt::transpose(x_source, axes); },
                     [&] { e_result.device(pool) = e_source.shuffle(axes); }});
  for (const Tensor& result : results) {
    if (!std::equal(result.data<T>(), result.data<T>() + result.size(), results[1].data<T>())) {
      throw std::runtime_error(fmt::format("the results of {} differ", name));
    }
  }
  fmt::print("{:<28} {:>8.1f} {:>8.1f} {:>8.1f}\n", name, times[0], times[1], times[2]);
  ratios.xtensor.push_back(times[1] / times[0]);
  ratios.eigen.push_back(times[2] / times[0]);
}

// The chains of workloads.json that are permutations alone, up to rank 6.
void permutations() {
  Eigen::ThreadPool threads(num_threads());
  const Eigen::ThreadPoolDevice pool(&threads, num_threads());
  Ratios r;
  fmt::print("Medians of {} rounds in ms, on {} threads\n{:<28} {:>8} {:>8} {:>8}\n", kRounds,
             num_threads(), "permutation", "plica", "xtensor", "Eigen");
  permutation<float>("transpose_f32_pow2", {4096, 4096}, {1, 0}, pool, r);
  permutation<double>("transpose_f64_odd", {3001, 2999}, {1, 0}, pool, r);
  permutation<std::uint8_t>("transpose_u8", {8000, 8192}, {1, 0}, pool, r);
  permutation<float>("nchw_to_nhwc", {24, 64, 112, 112}, {0, 2, 3, 1}, pool, r);
  permutation<std::uint8_t>("hwc_to_chw", {12, 1080, 1920, 3}, {0, 3, 1, 2}, pool, r);
  permutation<std::uint8_t>("chw_to_hwc", {12, 3, 1080, 1920}, {0, 2, 3, 1}, pool, r);
  permutation<std::int16_t>("attention_split_heads", {4, 2048, 32, 128}, {0, 2, 1, 3}, pool, r);
  permutation<std::int16_t>("attention_keys_transposed", {4, 2048, 32, 128}, {0, 2, 3, 1}, pool, r);
  permutation<std::int16_t>("rotary_weight_permute", {64, 64, 2, 4096}, {0, 2, 1, 3}, pool, r);
  permutation<float>("vit_patchify", {128, 3, 14, 16, 14, 16}, {0, 2, 4, 3, 5, 1}, pool, r);
  permutation<float>("pixel_shuffle", {3, 3, 4, 4, 270, 480}, {0, 1, 4, 2, 5, 3}, pool, r);
  permutation<std::int16_t>("mri_fortran_to_c", {3, 176, 256, 256}, {3, 2, 1, 0}, pool, r);
  permutation<std::int16_t>("audio_deinterleave", {16000000, 2}, {1, 0}, pool, r);
  permutation<std::uint16_t>("bayer_unpack", {2, 1824, 2, 2736, 2}, {0, 2, 4, 1, 3}, pool, r);
  permutation<double>("tensor_network_rank6", {12, 17, 9, 20, 15, 16}, {4, 2, 5, 0, 3, 1}, pool, r);
  fmt::print("geometric means: {:.1f}x xtensor, {:.1f}x Eigen\n\n", geometric_mean(r.xtensor),
             geometric_mean(r.eigen));
}

// Each makes a view, and gives its first size.
template <class Ours, class Theirs>
void view_cost(const char* name, const Ours& ours, const Theirs& theirs) {
  std::array<Index, 2> sums{};
  const auto repeated = [](const auto& make, Index& sum) {
    return [&] {
      for (int call = 0; call < kCalls; ++call) sum += make();
    };
  };
  const std::vector<double> times = race(15, {repeated(ours, sums[0]), repeated(theirs, sums[1])});
  if (sums[0] != sums[1]) throw std::runtime_error(fmt::format("the views of {} differ", name));
  fmt::print("{:<28} {:>8.0f} {:>8.0f}\n", name, times[0] * 1e6 / kCalls, times[1] * 1e6 / kCalls);
}

void views() {
  const Tensor tensor = zeros({8, 3, 32, 32}, float32);
  xt::xarray<float> array = xt::zeros<float>({8, 3, 32, 32});
  // The compiler may not drop any of xtensor's view, just as it cannot drop any of plica's.
  const auto first_size = [](const auto& view) {
    asm volatile("" : : "r"(&view) : "memory");
    return static_cast<Index>(view.shape()[0]);
  };
  using Sizes = xt::dynamic_shape<std::size_t>;
  fmt::print("{:<28} {:>8} {:>8}\n", "view, ns", "plica", "xtensor");
  view_cost(
      "permute", [&] { return tensor.permute({1, 2, 3, 0}).dim(0); },
      [&] { return first_size(xt::transpose(array, Sizes{1, 2, 3, 0})); });
  view_cost(
      "slice", [&] { return tensor[{Slice{2, 6}, 1, Slice{0, 32, 2}}].dim(0); },
      [&] {
        return first_size(xt::strided_view(array, {xt::range(2, 6), 1, xt::range(0, 32, 2)}));
      });
  view_cost(
      "flip", [&] { return tensor.flip({3}).dim(0); },
      [&] { return first_size(xt::flip(array, 3)); });
  view_cost(
      "reshape", [&] { return tensor.reshape({24, 32, 32}).dim(0); },
      [&] { return first_size(xt::reshape_view(array, Sizes{24, 32, 32})); });
}

}  // namespace
}  // namespace plica::bench

int main(int argc, char** /*argv*/) {
  try {
    if (argc == 1) plica::bench::permutations();  // With any argument, only the views.
    plica::bench::views();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plica_permutations: %s\n", error.what());
    return 1;
  }
}
