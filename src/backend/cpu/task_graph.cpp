#include "backend/cpu/task_graph.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/checked.h"

namespace plica::cpu {
namespace {

// A task that would wait for more of a pass's tasks waits for the whole pass.
constexpr Index kMostWaits = 24;
constexpr Range kAllBytes{std::numeric_limits<Index>::min() / 4,
                          std::numeric_limits<Index>::max() / 4};

// How one pass reads, or writes, one slot.
struct Use {
  struct Piece {
    Range bytes;
    int task;
  };

  std::size_t pass;
  int slot;
  bool writes;
  std::vector<Piece> pieces = {};  // By their beginning.
  Index longest = 0;
};

// Merges those that overlap or nearly do. A halo that wraps around stays apart.
void merge(std::vector<Access>& accesses) {
  std::ranges::sort(accesses, {}, [](const Access& each) {
    return std::tuple(each.slot, each.writes, each.bytes.begin);
  });
  std::size_t count = 0;
  for (const Access& next : accesses) {
    Access* const last = count > 0 ? &accesses[count - 1] : nullptr;
    if (last != nullptr && last->slot == next.slot && last->writes == next.writes &&
        next.bytes.begin <= last->bytes.end + last->bytes.size()) {
      last->bytes.end = std::max(last->bytes.end, next.bytes.end);
    } else {
      accesses[count++] = next;
    }
  }
  accesses.resize(count);
}

class TaskBuilder {
 public:
  explicit TaskBuilder(std::span<const int> homes) : homes_(homes), uses_(homes.size()) {}

  void add(const Job& job, Index count) {
    const std::size_t pass = passes_.size();
    const Index share = ceil_div(job.units, count);
    passes_.push_back({{std::ssize(tasks), std::ssize(tasks) + ceil_div(job.units, share)}});
    std::map<std::pair<int, bool>, Use> uses;
    std::vector<Access> accesses;
    for (Index begin = 0; begin < job.units; begin += share) {
      const Range units{begin, std::min(begin + share, job.units)};
      accesses.clear();
      if (!job.find_accesses(units, accesses)) {
        accesses.push_back({job.pass.output, kAllBytes, true});
        for (const int input : job.pass.inputs) accesses.push_back({input, kAllBytes, false});
      }
      merge(accesses);
      for (const auto& [slot, bytes, writes] : accesses) {
        Use& use = uses.try_emplace({slot, writes}, Use{pass, slot, writes}).first->second;
        use.pieces.push_back({bytes, static_cast<int>(tasks.size())});
        use.longest = std::max(use.longest, bytes.size());
      }
      tasks.push_back({&job, units});
      places.push_back(static_cast<double>(begin) / static_cast<double>(job.units));
    }
    for (auto& [which, use] : uses) {
      std::ranges::sort(use.pieces, {}, [](const Use::Piece& each) { return each.bytes.begin; });
      follow_earlier(use);
    }
    for (auto& [which, use] : uses) uses_[homes_[use.slot]].push_back(std::move(use));
  }

  std::vector<Task> tasks;
  std::vector<double> places;

 private:
  struct PassTasks {
    Range tasks;
    int join = -1;
  };

  // A read follows the writes of its slot. A write also follows all uses of the buffer's last
  // value.
  void follow_earlier(const Use& use) {
    const std::vector<Use>& earlier = uses_[homes_[use.slot]];
    int before = -1;
    for (std::size_t i = earlier.size(); i-- > 0;) {
      if (earlier[i].slot != use.slot && earlier[i].writes && before < 0) before = earlier[i].slot;
    }
    for (const Use& other : earlier) {
      if (other.slot == use.slot ? other.writes : use.writes && other.slot == before)
        follow(use, other);
    }
  }

  void follow(const Use& use, const Use& earlier) {
    const auto first_from = [&](Index begin) {
      return std::ranges::lower_bound(earlier.pieces, begin, {},
                                      [](const Use::Piece& each) { return each.bytes.begin; });
    };
    for (const auto& [bytes, task] : use.pieces) {
      const auto first = first_from(bytes.begin - earlier.longest + 1);
      const auto last = first_from(bytes.end);
      if (last - first > kMostWaits) {
        link(join_of(earlier.pass), task);
        continue;
      }
      for (auto other = first; other != last; ++other) {
        if (other->bytes.end > bytes.begin) link(other->task, task);
      }
    }
  }

  int join_of(std::size_t pass) {
    PassTasks& own = passes_[pass];
    if (own.join < 0) {
      own.join = static_cast<int>(tasks.size());
      tasks.push_back({nullptr, {}});
      places.push_back(0);
      for (Index task = own.tasks.begin; task < own.tasks.end; ++task)
        link(static_cast<int>(task), own.join);
    }
    return own.join;
  }

  void link(int before, int after) {
    std::vector<int>& followers = tasks[before].followers;
    if (!followers.empty() && followers.back() == after) return;
    followers.push_back(after);
    ++tasks[after].waits_for;
  }

  std::span<const int> homes_;
  std::vector<PassTasks> passes_;
  std::vector<std::vector<Use>> uses_;  // By buffer.
};

}  // namespace

std::vector<Task> tasks_for(std::span<const std::unique_ptr<Job>> jobs,
                            std::span<const Index> counts, std::span<const int> homes) {
  TaskBuilder builder(homes);
  for (std::size_t i = 0; i < jobs.size(); ++i) builder.add(*jobs[i], counts[i]);
  std::vector<int> order(builder.tasks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int task) { return std::pair(builder.places[task], task); });
  std::vector<int> numbers(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) numbers[order[i]] = static_cast<int>(i);
  std::vector<Task> tasks;
  tasks.reserve(order.size());
  for (const int old : order) {
    for (int& follower : tasks.emplace_back(std::move(builder.tasks[old])).followers)
      follower = numbers[follower];
  }
  return tasks;
}

}  // namespace plica::cpu
