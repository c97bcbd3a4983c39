// Reads Python's pickles, of protocols 2 to 5, as data. A call is noted, and never made.
#pragma once

#include <plica/shape.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace plica::io {

// A tensor takes about 30 values, and lies 6 deep.
inline constexpr Index kMostPickledValues = 5'000'000;
inline constexpr int kDeepestPickle = 64;

struct Pickled {
  enum class Kind : std::uint8_t {
    kNone,
    kBool,
    kInteger,
    kLong,  // Beyond 64 bits.
    kFloat,
    kText,
    kBytes,
    kList,  // Also a tuple or a set.
    kDict,
    kName,  // Of a class or a function: "collections.OrderedDict".
    kCall,
    kPersistent,  // What the pickle leaves to its reader, who is told the one item.
  };
  using Items = std::span<Pickled* const>;

  // Of a call: what is called, with what, and the attributes that the result then gets, or None.
  const std::string& callee() const { return items[0]->text; }
  Items arguments() const { return items[1]->items; }
  const Pickled& state() const { return *items[2]; }
  // Keys and values by turns: a dict's, or those that are put into the result of a call.
  Items entries() const { return Items(items).subspan(kind == Kind::kCall ? 3 : 0); }

  Kind kind;
  // How deep it nests, and the values in it, with a shared one counted each time. 0 until known.
  std::uint8_t height = 0;
  std::int32_t weight = 0;
  Index number = 0;       // A float has its bits here.
  std::string text = {};  // A long has its two's complement here, the lowest byte first.
  std::vector<Pickled*> items = {};
};

struct Pickle {
  std::deque<Pickled> values;
  // It has no cycle, and keeps to the limits even if each shared value is written out.
  const Pickled* root = nullptr;
  std::vector<const Pickled*> persistent;  // In the order of the file.
  Index bytes = 0;
};

// `read` gives the bytes from an offset on: as many as it is asked for, unless they end. Each name
// is shown to `check_name`, which refuses it by throwing.
Pickle unpickle(const std::function<std::string(Index offset, Index count)>& read,
                const std::function<void(const std::string&)>& check_name);

[[noreturn]] void fail_pickle(std::string_view fault);

}  // namespace plica::io
