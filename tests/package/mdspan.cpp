// Exchanges memory with the compiler's mdspan, or else with the one in CUDA's C++ library, which
// comes from the reference implementation. It tries std::format where there is one.
#include <plica/plica.h>

#include <iostream>

#ifdef __cpp_lib_mdspan
#include <mdspan>
namespace md = std;
#else
#include <cuda/std/mdspan>
namespace md = cuda::std;
#endif

template <class Mdspan>
bool is_refused(const plica::Tensor& tensor) {
  try {
    plica::to_mdspan<Mdspan>(tensor);
  } catch (const plica::ValueError&) {
    return true;
  }
  return false;
}

int main() try {
  using Matrix = md::mdspan<float, md::dextents<int, 2>>;
  using Strided =
      md::mdspan<const float, md::extents<long, 3, md::dynamic_extent>, md::layout_stride>;
  const plica::Tensor t = plica::arange(6, plica::float32).reshape({2, 3});
  plica::to_mdspan<Matrix>(t)[md::array{1, 0}] = 9;
  const auto columns = plica::to_mdspan<Strided>(t.transpose());
  std::cout << columns[md::array{0, 1}] << ' ' << plica::from_mdspan(columns)[0] << ' '
            << is_refused<Matrix>(t.transpose()) << is_refused<Strided>(t)
            << is_refused<Strided>(t.transpose().flip({0})) << ' ';
#ifdef __cpp_lib_format
  std::cout << std::format("{} {:>8} {}\n", t.shape(), t.dtype(), t[0]);
#else
  std::cout << t.shape() << "  " << t.dtype() << ' ' << t[0] << '\n';
#endif
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
