#include "diff.h"

#include <fmt/format.h>
#include <plica/detail/checked.h>
#include <plica/splice.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "report.h"
#include "statistics.h"

namespace plica::cli {
namespace {

constexpr Index kBlock = Index{1} << 21;  // In elements.
// Each reading of a file has a price of its own, so equal stretches are passed over in longer
// steps.
constexpr Index kStretch = 16 * kBlock;

// Values as the sum of two doubles, because one cannot hold every 64-bit integer.
std::pair<Tensor, Tensor> widened(const Tensor& x) {
  const Kind sort = kind(x.dtype());
  const Tensor wide = x.astype(sort == Kind::Complex ? complex128 : float64);
  if (itemsize(x.dtype()) < 8 || sort == Kind::Float || sort == Kind::Complex)
    return {wide, zeros({})};
  const Tensor low = where(abs(wide) < 0x1p53, 0, x & 2047);
  return {(x - low).astype(float64), low.astype(float64)};
}

// The distance of each pair, which is negated if it is tolerated. NaN equals NaN, and is infinitely
// far from a number.
Tensor signed_distances(const Tensor& a, const Tensor& b, Tolerance tolerance) {
  const auto [x, x_low] = widened(a);
  const auto [y, y_low] = widened(b);
  const Tensor distance = abs((x - y) + (x_low - y_low));
  const Tensor is_same = (equal(x, y) & equal(x_low, y_low)) | (isnan(x) & isnan(y));
  const Tensor is_close =
      isfinite(distance) & (distance <= abs(y) * tolerance.relative + tolerance.absolute);
  return where(is_same, 0, where(is_close, -distance, where(isnan(distance), INFINITY, distance)));
}

class Comparer {
 public:
  Comparer(Tolerance tolerance, const Progress& progress, Index total)
      : tolerance_(tolerance), progress_(progress), total_(total) {}

  void differs(const std::string& label, const std::string& how) {
    text_ += label + how + '\n';
    ++different_;
  }

  void compare(const std::string& label, const Member& a, const Member& b) {
    const Description one = a.describe();
    const Description other = b.describe();
    if (one.shape != other.shape) {
      differs(label, fmt::format("the shapes differ: {} and {}", to_string(one.shape),
                                 to_string(other.shape)));
    } else if (one.dtype && other.dtype) {
      compare_values(label, a.load(), b.load());
    } else if (one.type_name != other.type_name || one.bytes != other.bytes) {
      differs(label, fmt::format("the types {} and {} cannot be compared", shown(one.type_name),
                                 shown(other.type_name)));
    } else if (!all(equal(a.stored_bytes(), b.stored_bytes())).item<bool>()) {
      differs(label, "the bytes differ");
    }
    done_ += one.bytes;
  }

  Comparison finish(Index count) const {
    if (different_ > 0 && count == 1) return {false, text_};
    if (different_ > 0) {
      return {false,
              fmt::format("{}{} of {} tensors differ{}{}\n", text_, different_, count,
                          worst_text_.empty() ? "" : "; the worst element is in ", worst_text_)};
    }
    const std::string how =
        tolerated_ > 0
            ? fmt::format(" within the tolerance; the largest difference is {:.6g}", tolerated_)
            : "";
    const std::string types =
        retyped_ > 0 ? fmt::format(" ({} in another type)", counted(retyped_, "tensor", "tensors"))
                     : "";
    return {true, fmt::format("the values are the same{}{}\n", types, how)};
  }

 private:
  void compare_values(const std::string& label, const Tensor& a, const Tensor& b) {
    retyped_ += a.dtype() != b.dtype() ? 1 : 0;
    Index count = 0;
    Index place = 0;
    double worst = 0;
    for (Index begin = 0; begin < a.size(); begin += kBlock) {
      progress_(done_ + begin * itemsize(a.dtype()), total_);
      const auto part = [&](const Tensor& whole, Index size) {
        return computable(whole.reshape({-1}).shrink({{begin, std::min(begin + size, a.size())}}));
      };
      const auto are_equal = [&](Index size) {
        const Tensor x = part(a, size);
        const Tensor y = part(b, size);
        return x.dtype() == y.dtype() && count_nonzero(x != y).item<Index>() == 0;
      };
      if (begin % kStretch == 0 && a.size() - begin > kBlock && are_equal(kStretch)) {
        begin += kStretch - kBlock;
        continue;
      }
      if (are_equal(kBlock)) continue;
      const Tensor distances =
          signed_distances(part(a, kBlock), part(b, kBlock), tolerance_).copy();
      tolerated_ = std::max(tolerated_, -min(distances).item<double>());
      const auto largest = max(distances).item<double>();
      if (largest > 0) count += count_nonzero(distances > 0).item<Index>();
      if (largest <= worst) continue;
      worst = largest;
      place = begin + argmax(distances).item<Index>();
    }
    if (count == 0) return;
    const Indices index = unflatten_index(place, a.shape());
    const std::string element =
        fmt::format("at [{}]: {} and {}, {:.6g} apart",
                    joined(index, ", ", [](Index i) { return std::to_string(i); }),
                    to_string(a.at(index)), to_string(b.at(index)), worst);
    differs(label, fmt::format("{} of {} elements differ, most {}", count, a.size(), element));
    if (worst <= worst_) return;
    worst_ = worst;
    worst_text_ = label + element;
  }

  Tolerance tolerance_;
  const Progress& progress_;
  Index total_;
  Index done_ = 0;
  Index different_ = 0;
  Index retyped_ = 0;
  double tolerated_ = 0;
  double worst_ = 0;
  std::string worst_text_;
  std::string text_;
};

}  // namespace

Comparison compare(const Archive& a, const Archive& b, std::span<const Edit> selection,
                   Tolerance tolerance, const Progress& progress) {
  if (a.is_one_array() || b.is_one_array()) {
    const auto only = [&](const Archive& side) {
      const bool has_names = !side.is_one_array() || (a.is_one_array() && b.is_one_array());
      return side.member(has_names ? edited(side, selection).only("diff compares an array with")
                                   : "");
    };
    Comparer comparer(tolerance, progress, only(a).describe().bytes);
    comparer.compare("", only(a), only(b));
    return comparer.finish(1);
  }
  Archive both = a;
  for (const std::string& name : b.names()) both.set(name, b.member(name));
  const std::vector<std::string> names = edited(both, selection).selected();
  const auto is_paired = [&](const std::string& name) {
    return a.contains(name) && b.contains(name);
  };
  Index total = 0;
  for (const std::string& name : names) {
    if (is_paired(name))
      total = detail::checked_add("its size", total, a.member(name).describe().bytes);
  }
  Comparer comparer(tolerance, progress, total);
  for (const std::string& name : names) {
    const std::string label = shown(name) + ": ";
    if (is_paired(name)) {
      comparer.compare(label, a.member(name), b.member(name));
    } else {
      comparer.differs(label,
                       a.contains(name) ? "only in the first file" : "only in the second file");
    }
  }
  return comparer.finish(std::ssize(names));
}

}  // namespace plica::cli
