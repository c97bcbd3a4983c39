// Random contractions on every back end. The terms are small whole numbers, so that any order of
// summing them gives the one right value.
#include <fmt/core.h>

#include <algorithm>
#include <complex>

#include "support/guarded.h"
#include "support/targets.h"

namespace plica::testing {
namespace {

using Term = std::complex<double>;

class RandomContraction {
 public:
  RandomContraction(Random& random, Device device, Index most_terms)
      : random_(random), device_(device) {
    constexpr Index kExtents[] = {1, 2, 3, 4, 5, 7, 8, 16, 17, 24, 33, 64, 70, 130, 600};
    while (sizes_.size() < 2) sizes_ = random.shape(6, kExtents, most_terms);
    std::array<std::string, 2> inputs;
    for (const Index index : random.permutation(std::ssize(sizes_))) {
      const char letter = static_cast<char>('a' + index);
      const Index role = random.between(0, 6);  // M, N and K twice, and the batch.
      if (role % 3 != 1 || role == 6) insert(inputs[0], letter);
      if (role % 3 != 0 || role == 6) insert(inputs[1], letter);
      if (role % 3 != 2) insert(output_, letter);
    }
    type_ =
        random.pick(std::vector{float32, float32, float64, int32, int64, complex64, complex128});
    subscripts_ = fmt::format("{},{}->{}", inputs[0], inputs[1], output_);
    for (const std::string& letters : inputs) operands_.push_back(operand(letters));
    expected_.resize(Layout(shape_of(output_)).numel());
    const std::array terms = {terms_of(operands_[0]), terms_of(operands_[1])};
    const Oracle all = Oracle::numbered(sizes_);
    for (Index flat = 0; flat < all.size(); ++flat) {
      const Indices at = all.index_of(flat);
      expected_[place(output_, at)] +=
          terms[0][place(inputs[0], at)] * terms[1][place(inputs[1], at)];
    }
  }

  void check() {
    Tensor got = einsum(subscripts_, operands_);
    Tensor wanted = from_array(expected_, shape_of(output_));
    if (random_.one_in(2)) {
      const Axes order = random_.permutation(got.ndim());
      const Tensor bias = counting(got.ndim() > 0 ? Shape{got.dim(-1)} : Shape{}, type_);
      got = (got * 2 + bias.to(device_)).permute(order);
      wanted = (wanted * 2 + bias).permute(order);
    }
    const std::string plan = explain(got);
    ASSERT_EQ(got.dtype(), type_);
    ASSERT_TRUE(terms_of(got.copy()) == terms_of(wanted))
        << subscripts_ << " of " << to_string(sizes_) << "\n"
        << plan;
  }

 private:
  static std::vector<Term> terms_of(const Tensor& tensor) { return tensor.cpu().to_vector<Term>(); }

  void insert(std::string& letters, char letter) {
    letters.insert(random_.between(0, std::ssize(letters)), 1, letter);
  }
  Shape shape_of(const std::string& letters) const {
    Shape shape;
    for (const char letter : letters) shape.push_back(sizes_[letter - 'a']);
    return shape;
  }
  Index place(const std::string& letters, const Indices& at) const {
    Index flat = 0;
    for (const char letter : letters) flat = flat * sizes_[letter - 'a'] + at[letter - 'a'];
    return flat;
  }

  // On the CPU, it touches a guard page.
  Tensor filled(const Shape& shape, DType type) {
    std::vector<Term> terms(Layout(shape).numel());
    for (Term& term : terms) {
      term = {static_cast<double>(random_.between(-3, 3)),
              kind(type) == Kind::Complex ? static_cast<double>(random_.between(-3, 3)) : 0};
    }
    const Tensor numbers = from_array(terms, shape);
    const Tensor typed =
        kind(type) == Kind::Complex ? numbers.astype(type) : real(numbers).astype(type);
    if (device_ != Device()) return typed.to(device_);
    memory_.push_back(
        std::make_unique<GuardedMemory>(typed.size() * itemsize(type), -random_.between(0, 1)));
    Tensor guarded = from_memory(memory_.back()->data(), type, shape);
    guarded.assign(typed);
    return guarded;
  }

  Tensor operand(const std::string& letters) {
    Shape shape = shape_of(letters);
    if (shape.empty()) return filled(shape, type_);
    const Index axis = random_.between(0, std::ssize(shape) - 1);
    Shape other = shape;
    switch (random_.between(0, 9)) {
      case 0:
        return filled(shape, int8).astype(type_);
      case 1:
        return filled(shape, type_) - filled({shape.back()}, type_);
      case 2:
        return filled(shape, type_).flip({axis});
      case 3:
        other.back() *= 2;
        return filled(other, type_)[{ellipsis, Slice{.start = 1, .step = 2}}];
      case 4:
        other[axis] = 1;
        return filled(other, type_).expand(shape);
      case 5:
        return filled(shape, type_).roll({1}, {axis});
      default:
        return filled(shape, type_);
    }
  }

  Random& random_;
  Device device_;
  std::vector<std::unique_ptr<GuardedMemory>> memory_;
  Shape sizes_;
  DType type_ = float32;
  std::string output_;
  std::string subscripts_;
  std::vector<Tensor> operands_;
  std::vector<Term> expected_;
};

TEST_P(Contract, ContractionsSumTheRightTerms) {
  for_each_seed(192, 16, [&](Random& random) {
    const Fuse scope;
    RandomContraction(random, device(), random.one_in(8) ? 200000 : 10000).check();
  });
}

TEST_P(Contract, ALongSumWithFewResultsIsCutIntoPieces) {
  const Index terms = 3 * 5000 + 7;
  const Tensor a = (counting({terms, 3}, int64) % 11).to(device());
  const Tensor gram = matmul(a.transpose(), a);
  EXPECT_THAT(explain(gram), HasSubstr("reduces by add"));
  EXPECT_EQ(values(gram), values(sum(a.cpu().expand_dims({1}) * a.cpu().expand_dims({2}), 0)));
}

TEST(Products, TheNumberOfThreadsChangesNoBit) {
  const ScopedTuning tuning(ScopedTuning::miniature());
  const Index before = num_threads();
  for (const auto& [m, k, n] :
       {std::tuple(70, 900, 50), {3, 40000, 5}, {200, 700, 1}, {1, 700, 200}}) {
    const Tensor a = sin(counting({m, k}, float32)).copy();
    const Tensor b = cos(counting({k, n}, float32)).copy();
    set_num_threads(1);
    const Cells alone = values(matmul(a, b).copy().bitcast(int32));
    for (const int threads : {2, 3, 7}) {
      set_num_threads(threads);
      EXPECT_EQ(values(matmul(a, b).copy().bitcast(int32)), alone) << m << " " << threads;
    }
  }
  set_num_threads(before);
}

}  // namespace
}  // namespace plica::testing
