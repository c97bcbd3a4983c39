// A matrix goes to Eigen and back without a copy, whatever its strides.
#include <plica/plica.h>

#include <Eigen/Core>
#include <iostream>

using Steps = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;

// Valid while the tensor lives.
Eigen::Map<Eigen::MatrixXd, Eigen::Unaligned, Steps> eigen_of(const plica::Tensor& matrix) {
  const plica::SharedMemory memory = matrix.share(true);
  if (!memory.writable || matrix.dtype() != plica::float64)
    throw plica::ValueError("give a writable view of float64");
  return {static_cast<double*>(memory.data), matrix.dim(0), matrix.dim(1),
          Steps(memory.strides[1], memory.strides[0])};
}

int main() try {
  const plica::Tensor all = plica::arange(12, plica::float64).reshape({3, 4}).copy();
  const plica::Tensor even = all[{plica::ellipsis, plica::Slice{.step = 2}}];
  eigen_of(even).row(0).setConstant(-1);
  std::cout << all << '\n';

  Eigen::MatrixXd gram = eigen_of(even.transpose()) * eigen_of(even);
  std::cout << plica::from_memory(gram.data(), plica::float64, {gram.rows(), gram.cols()},
                                  {1, gram.rows()})
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
