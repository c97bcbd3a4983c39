// A unit is a group of values, whose searches go in step so that their loads overlap.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "backend/cpu/jobs/primitives.h"
#include "base/checked.h"
#include "base/convert.h"
#include "base/sort_keys.h"

namespace plica::cpu {
namespace {

template <class Bits>
class SearchJob final : public Job {
  static constexpr Index kGroup = 8;
  // A step of one search takes as long as copying this many bytes.
  static constexpr double kStepCost = 10;
  static constexpr Index kMostKeys = 1 << 16;

 public:
  SearchJob(const SearchPrimitive& search, const Box& box, const plan::Pass& planned)
      : Job(planned),
        box_(box),
        order_(search.type, false),
        passes_equals_(search.passes_equals),
        has_keys_(box.sizes[1] <= std::min(kMostKeys, box.sizes[0])) {
    units = ceil_div(box.sizes[0], kGroup);
    cost = static_cast<double>(box.sizes[0]) * kStepCost *
           std::bit_width(static_cast<std::uint64_t>(box.sizes[1]));
    scratch_bytes = has_keys_ ? box.sizes[1] * Index{sizeof(Bits)} : 0;
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& /*flow*/) const override {
    const auto key = [order = order_, first = slots[pass.inputs[1]].host() + box_.maps[2].offset,
                      stride = box_.maps[2].strides[1]](Index i) {
      return order.key_of(load_element<Bits>(first + i * stride));
    };
    if (!has_keys_) return search(share, slots, key);
    auto* const keys = reinterpret_cast<Bits*>(scratch);
    for (Index i = 0; i < box_.sizes[1]; ++i) keys[i] = key(i);
    search(share, slots, [keys](Index i) { return keys[i]; });
  }

 private:
  template <class KeyAt>
  void search(Range share, std::span<const Buffer> slots, const KeyAt& key_at) const {
    const std::byte* const values = slots[pass.inputs[0]].host() + box_.maps[1].offset;
    std::byte* const results = slots[pass.output].host() + box_.maps[0].offset;
    const auto [count, length] = std::pair(box_.sizes[0], box_.sizes[1]);
    const auto [to, from] = std::pair(box_.maps[0].strides[0], box_.maps[1].strides[0]);
    for (Index first = share.begin * kGroup; first < share.end * kGroup; first += kGroup) {
      std::array<Bits, kGroup> bounds;  // The keys below it come before.
      std::array<Index, kGroup> places{};
      for (Index i = 0; i < kGroup; ++i)
        bounds[i] =
            order_.key_of(load_element<Bits>(values + std::min(first + i, count - 1) * from)) +
            passes_equals_;
      for (Index left = length; left > 1; left -= left / 2) {
#pragma GCC unroll 8
        for (Index i = 0; i < kGroup; ++i)
          places[i] += left / 2 & -Index{key_at(places[i] + left / 2 - 1) < bounds[i]};
      }
      for (Index i = 0; i < std::min(kGroup, count - first); ++i) {
        const bool passes_all = passes_equals_ && bounds[i] == 0;
        const Index place = passes_all ? length : places[i] + Index{key_at(places[i]) < bounds[i]};
        std::memcpy(results + (first + i) * to, &place, sizeof(place));
      }
    }
  }

  const Box& box_;
  SortKeys<Bits> order_;
  bool passes_equals_;
  bool has_keys_;  // Whether each task makes those of the sorted elements first.
};

}  // namespace

std::unique_ptr<Job> job_for(const SearchPrimitive& search, const plan::Call& call,
                             const plan::Pass& pass, bool /*large*/) {
  return visit_bits(itemsize(search.type), [&]<class Bits>(Bits /*zero*/) -> std::unique_ptr<Job> {
    return std::make_unique<SearchJob<Bits>>(search, call.box, pass);
  });
}

}  // namespace plica::cpu
