// Compiles the sorts once per instruction set.
#include "backend/cpu/select/sort_kernels.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <ranges>
#include <span>
#include <tuple>

#include "backend/cpu/targets.h"
#include "base/checked.h"
#include "base/convert.h"
#include "base/sort_keys.h"
#include "runtime/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/select/sort_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "backend/cpu/select/key_sort-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

// The elements at `values`, and the way to their keys and back.
template <class Bits>
class Elements {
 public:
  Elements(const Sorting& sorting, const std::byte* values)
      : order_(sorting.type, sorting.descends), values_(values) {}

  HWY_INLINE Bits bits(Index i) const { return load_element<Bits>(values_ + i * sizeof(Bits)); }
  HWY_INLINE Bits key(Index i) const { return order_.key_of(bits(i)); }

  template <class Key>
  void make_keys(Range range, Key* HWY_RESTRICT keys) const {
    const Elements own = *this;
    for (Index i = range.begin; i < range.end; ++i) keys[i - range.begin] = own.key(i);
  }

  template <class Key>
  void write_values(const Key* keys, Range range, std::byte* HWY_RESTRICT results) const {
    const SortKeys<Bits> order = order_;
    for (Index i = range.begin; i < range.end; ++i) {
      const Bits bits = order.bits_of(static_cast<Bits>(keys[i]));
      std::memcpy(results + i * sizeof(Bits), &bits, sizeof(Bits));
    }
  }

  bool loses_any(Range range) const {
    const Elements own = *this;
    Bits lost = 0;
    if (order_.infinity == 0) return false;
    for (Index i = range.begin; i < range.end; ++i) lost |= own.order_.is_lost(own.bits(i));
    return lost != 0;
  }

  // Gives the zeros and the NaN of a sorted line their own bits, in the order in which they came.
  void restore(const Sorting& sorting, Index first, Index step, std::byte* results) const {
    const auto result = [&](Index i) { return results + (first + i * step) * sizeof(Bits); };
    for (const Bits kind : {order_.key_of(0), order_.key_of(SortKeys<Bits>::kAll)}) {
      const auto is_before = [&](Index i) {
        return order_.key_of(load_element<Bits>(result(i))) < kind;
      };
      Index next =
          *std::ranges::partition_point(std::views::iota(Index{0}, sorting.kept), is_before);
      const auto is_due = [&] {
        return next < sorting.kept && order_.key_of(load_element<Bits>(result(next))) == kind;
      };
      for (Index i = first; is_due(); i += step) {
        while (key(i) != kind) i += step;
        std::memcpy(result(next++), values_ + i * sizeof(Bits), sizeof(Bits));
      }
    }
  }

  // The lowest key and the highest.
  std::pair<Bits, Bits> bounds(Range range) const {
    const Elements own = *this;
    Bits low = SortKeys<Bits>::kAll;
    Bits high = 0;
    for (Index i = range.begin; i < range.end; ++i) {
      const Bits each = own.key(i);
      low = each < low ? each : low;
      high = each > high ? each : high;
    }
    return {low, high};
  }

 private:
  SortKeys<Bits> order_;
  const std::byte* values_;
};

// Keys with places below them. Where both do not fit, the keys lose their last bits, and those that
// then tie are sorted once more.
template <class Bits>
class Placed {
 public:
  Placed(const Elements<Bits>& elements, std::pair<Bits, Bits> bounds, Index length)
      : elements_(elements),
        low_(bounds.first),
        place_bits_(std::bit_width(static_cast<std::uint64_t>(length - 1))),
        bits_(place_bits_ + std::bit_width(static_cast<Bits>(bounds.second - low_))),
        dropped_(std::max(bits_ - 64, 0)) {}

  bool is_narrow() const { return bits_ <= 32; }
  // Keys that differ only in these may be in the wrong order.
  std::uint64_t unsure() const { return dropped_ > 0 ? places() : 0; }

  // The places start at `place`, and rise by `kStep`.
  template <int kStep, class Key>
  void make_keys(Range range, Index place, Key* HWY_RESTRICT keys) const {
    const Placed own = *this;
    for (Index i = 0; i < range.size(); ++i) {
      const auto key =
          static_cast<Key>(static_cast<Bits>(own.elements_.key(range.begin + i) - own.low_));
      keys[i] = key >> own.dropped_ << own.place_bits_ | static_cast<Key>(place + kStep * i);
    }
  }

  // Of `count` sorted keys that lie `step` apart, for the line that starts at element `first`.
  template <class Key>
  void settle(Key* keys, Index count, Index first, Index step) const {
    std::vector<std::uint64_t> tied;
    for (Index end = 1; end < count && dropped_ > 0; ++end) {
      if ((keys[end * step] ^ keys[(end - 1) * step]) > places()) continue;
      const Index begin = end - 1;
      tied.clear();
      for (end = begin; end < count && (keys[end * step] ^ keys[begin * step]) <= places(); ++end) {
        const std::uint64_t place = keys[end * step] & places();
        const std::uint64_t key = elements_.key(first + static_cast<Index>(place) * step) - low_;
        tied.push_back((key & ((std::uint64_t{1} << dropped_) - 1)) << place_bits_ | place);
      }
      if (std::ranges::is_sorted(tied)) continue;
      sort_keys(std::span(tied));
      for (Index i = begin; i < end; ++i) keys[i * step] = static_cast<Key>(tied[i - begin]);
    }
  }

  template <class Key>
  void write_places(const Key* keys, Range range, std::byte* HWY_RESTRICT results) const {
    const auto mask = static_cast<Key>(places());
    for (Index i = range.begin; i < range.end; ++i) {
      const std::uint64_t place = keys[i] & mask;
      std::memcpy(results + i * sizeof(place), &place, sizeof(place));
    }
  }

 private:
  std::uint64_t places() const { return (std::uint64_t{1} << place_bits_) - 1; }

  Elements<Bits> elements_;
  Bits low_;
  int place_bits_;
  int bits_;
  int dropped_;
};

template <class Bits>
struct Sorts {
  static void values_along(const Sorting& sorting, const Elements<Bits>& elements,
                           std::byte* results, std::byte* memory, Index threads) {
    using Key = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;
    auto* const keys = reinterpret_cast<Key*>(memory);
    std::atomic<bool> loses = false;
    const auto make = [&](Range range, Key* to) HWY_ATTR {
      elements.make_keys(range, to);
      if (elements.loses_any(range)) loses = true;
    };
    const auto finish = [&](Range range) HWY_ATTR {
      elements.write_values(keys, intersection(range, {0, sorting.kept}), results);
    };
    KeySort<Key>{make, finish, keys, sorting.length, sorting.kept, 0}.run(threads);
    if (loses) elements.restore(sorting, 0, 1, results);
  }

  template <class Key>
  static void places_along(const Sorting& sorting, const Placed<Bits>& placed, std::byte* results,
                           std::byte* memory, Index threads) {
    auto* const keys = reinterpret_cast<Key*>(memory);
    const auto make = [&](Range range, Key* to)
                          HWY_ATTR { placed.template make_keys<1>(range, range.begin, to); };
    const auto finish = [&](Range range) HWY_ATTR {
      placed.settle(keys + range.begin, range.size(), 0, 1);
      placed.write_places(keys, intersection(range, {0, sorting.kept}), results);
    };
    KeySort<Key>{make,           finish,       keys,
                 sorting.length, sorting.kept, static_cast<Key>(placed.unsure())}
        .run(threads);
  }

  static void along(const Sorting& sorting, const std::byte* values, std::byte* results,
                    std::byte* keys, Index threads) {
    const Elements<Bits> elements(sorting, values);
    if (!sorting.gives_places) return values_along(sorting, elements, results, keys, threads);
    SmallVector<Bits, 4> ends(2 * threads, 0);
    parallel_for(threads, [&](Index i) HWY_ATTR {
      std::tie(ends[i], ends[threads + i]) = elements.bounds(share_of(sorting.length, i, threads));
    });
    const Placed<Bits> placed(elements, {std::ranges::min(ends), std::ranges::max(ends)},
                              sorting.length);
    placed.is_narrow() ? places_along<std::uint32_t>(sorting, placed, results, keys, threads)
                       : places_along<std::uint64_t>(sorting, placed, results, keys, threads);
  }

  template <class Key>
  static void places_across(const Sorting& sorting, const Placed<Bits>& placed,
                            const Network& network, Index lines, std::byte* results,
                            std::byte* memory) {
    auto* const keys = reinterpret_cast<Key*>(memory);
    for (Index row = 0; row < sorting.length; ++row)
      placed.template make_keys<0>({row * lines, (row + 1) * lines}, row, keys + row * lines);
    run_network(network, lines, keys);
    for (Index line = 0; line < lines && placed.unsure() != 0; ++line)
      placed.settle(keys + line, sorting.length, line, lines);
    placed.write_places(keys, {0, sorting.kept * lines}, results);
  }

  static void across(const Sorting& sorting, const Network& network, Index lines,
                     const std::byte* values, std::byte* results, std::byte* memory) {
    const Elements<Bits> elements(sorting, values);
    const Range all{0, sorting.length * lines};
    if (sorting.gives_places) {
      const Placed<Bits> placed(elements, elements.bounds(all), sorting.length);
      return placed.is_narrow()
                 ? places_across<std::uint32_t>(sorting, placed, network, lines, results, memory)
                 : places_across<std::uint64_t>(sorting, placed, network, lines, results, memory);
    }
    auto* const keys = reinterpret_cast<Bits*>(memory);
    elements.make_keys(all, keys);
    run_network(network, lines, keys);
    elements.write_values(keys, {0, sorting.kept * lines}, results);
    if (!elements.loses_any(all)) return;
    for (Index line = 0; line < lines; ++line) elements.restore(sorting, line, lines, results);
  }
};

SortKernels select_sort_kernels(DType type) {
  return visit_bits(itemsize(type), []<class Bits>(Bits /*zero*/) {
    return SortKernels{Sorts<Bits>::along, Sorts<Bits>::across};
  });
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_sort_kernels);

SortKernels sort_kernels(DType type) { return HWY_DYNAMIC_DISPATCH(select_sort_kernels)(type); }

// Batcher's merge exchange, which takes any length.
Network sorting_network(Index length) {
  Network network;
  const Index top = power_from(length) / 2;
  for (Index bit = top; bit > 0; bit /= 2) {
    for (Index upper = top, wanted = 0, distance = bit; distance > 0;
         distance = upper - bit, upper /= 2, wanted = bit) {
      for (Index i = 0; i + distance < length; ++i) {
        if ((i & bit) == wanted) network.emplace_back(i, i + distance);
      }
    }
  }
  return network;
}

}  // namespace plica::cpu
#endif
