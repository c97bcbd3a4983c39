#include "io/pytorch/pickle.h"

#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "io/little_endian.h"
#include "io/stored.h"

namespace plica::io {
namespace {

constexpr Index kPickleReadAtOnce = Index{64} << 10;
constexpr Index kLongestPickledLine = 1024;
constexpr Index kLongestPickledInteger = 32;  // In bytes. Random generators have states of 16.

// Under the names of Python's pickletools.
enum class Opcode : std::uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinFloat = 'G',
  kInt = 'I',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kShortBinUnicode = 0x8c,
  kEmptySet = 0x8f,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

[[noreturn]] void fail_many_values() {
  fail("its pickle has more than {} values, the limit; save it in shards", kMostPickledValues);
}

// Finds the height and the weight. A cycle is endlessly deep.
void measure(Pickled& value, int depth) {
  if (depth + std::max<int>(value.height, 1) > kDeepestPickle) {
    fail("its pickle holds itself, or nests more than {} deep, the limit; save a flatter dict",
         kDeepestPickle);
  }
  if (value.height > 0) return;
  Index weight = 1;
  int below = 0;
  for (Pickled* const item : value.items) {
    measure(*item, depth + 1);
    below = std::max<int>(below, item->height);
    weight += item->weight;
    if (weight > kMostPickledValues) fail_many_values();
  }
  value.height = static_cast<std::uint8_t>(below + 1);
  value.weight = static_cast<std::int32_t>(weight);
}

class Unpickler {
 public:
  using Kind = Pickled::Kind;
  using Values = std::vector<Pickled*>;

  Unpickler(const std::function<std::string(Index, Index)>& read,
            const std::function<void(const std::string&)>& check_name)
      : read_(read),
        check_name_(check_name),
        none_(&pickle_.values.emplace_back(Pickled{Kind::kNone})) {}

  Pickle run() && {
    for (Opcode opcode = next_opcode(); opcode != Opcode::kStop; opcode = next_opcode())
      perform(opcode);
    if (stack_.size() != 1 || !marks_.empty()) fail_pickle("it does not end with one value");
    measure(*stack_[0], 0);
    pickle_.root = stack_[0];
    return std::move(pickle_);
  }

 private:
  // They are valid until the next call.
  std::string_view take(Index count) {
    if (count < 0 || count > kLongestDirectory - pickle_.bytes)
      fail("its pickle has more than {} bytes, the limit; save it in shards", kLongestDirectory);
    if (count > std::ssize(buffer_) - used_) {
      buffer_ = read_(pickle_.bytes, std::max(count, kPickleReadAtOnce));
      used_ = 0;
      if (count > std::ssize(buffer_))
        fail("the file is truncated: its pickle ends early; download or write it again");
    }
    pickle_.bytes += count;
    used_ += count;
    return std::string_view(buffer_).substr(used_ - count, count);
  }
  Index take_number(Index bytes) { return static_cast<Index>(little_endian(take(bytes))); }
  Opcode next_opcode() { return static_cast<Opcode>(take(1)[0]); }
  std::string take_line() {
    std::string line;
    for (char c = take(1)[0]; c != '\n'; c = take(1)[0]) {
      line += c;
      if (std::ssize(line) > kLongestPickledLine) fail_pickle("a line does not end");
    }
    return line;
  }

  void count_value() {
    if (++count_ > kMostPickledValues) fail_many_values();
  }
  void push(Pickled* value) {
    count_value();
    stack_.push_back(value);
  }
  Pickled& push(Kind kind) {
    push(&pickle_.values.emplace_back(Pickled{kind}));
    return top();
  }
  void push_items(Kind kind, Values items) { push(kind).items = std::move(items); }
  void push_text(Kind kind, Index length_bytes) {
    push(kind).text = take(take_number(length_bytes));
  }
  void push_name(std::string name) {
    // Protocol 2 spells it as Python 2 did.
    constexpr std::string_view kOld = "__builtin__.";
    if (name.starts_with(kOld)) name.replace(0, kOld.size(), "builtins.");
    // NumPy 2 has renamed this module.
    constexpr std::string_view kNew = "numpy._core.";
    if (name.starts_with(kNew)) name.replace(0, kNew.size(), "numpy.core.");
    check_name_(name);
    push(Kind::kName).text = std::move(name);
  }
  void push_integer(std::string_view bytes) {
    if (std::ssize(bytes) > kLongestPickledInteger) {
      fail("its pickle has an integer of {} bytes, beyond the limit of {}; save it as text",
           bytes.size(), kLongestPickledInteger);
    }
    if (bytes.size() > sizeof(Index)) {
      push(Kind::kLong).text = bytes;
      return;
    }
    std::string wide(bytes);
    wide.resize(sizeof(Index), !bytes.empty() && (bytes.back() & 0x80) != 0 ? '\xff' : '\0');
    push(Kind::kInteger).number = static_cast<Index>(little_endian(wide));
  }
  // Python 2 wrote those beyond 32 bits so, and protocol 1 writes bools so.
  void push_decimal(const std::string& line) {
    const Kind kind = line == "00" || line == "01" ? Kind::kBool : Kind::kInteger;
    const char* const end = line.data() + line.size();
    const auto [stop, error] = std::from_chars(line.data(), end, push(kind).number);
    if (error != std::errc() || stop != end) fail_pickle("an integer has other signs than digits");
  }
  void push_call() {
    const Values parts = pop(2);
    if (parts[0]->kind != Kind::kName || parts[1]->kind != Kind::kList)
      fail_pickle("a call lacks its name or its arguments");
    push_items(Kind::kCall, {parts[0], parts[1], none_});
  }

  void expect_values(std::size_t count) const {
    if (stack_.size() - (marks_.empty() ? 0 : marks_.back()) < count)
      fail_pickle("an opcode lacks its operands");
  }
  Pickled& top() const {
    expect_values(1);
    return *stack_.back();
  }
  Values pop(std::size_t count) {
    expect_values(count);
    Values values(stack_.end() - static_cast<Index>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }
  Values pop_to_mark() {
    if (marks_.empty()) fail_pickle("an opcode lacks its mark");
    Values values = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return values;
  }

  void append(const Values& values) const {
    if (top().kind != Kind::kList) fail_pickle("it appends to what is no list");
    top().items.insert(top().items.end(), values.begin(), values.end());
  }
  void set_items(const Values& values) const {
    if ((top().kind != Kind::kDict && top().kind != Kind::kCall) || values.size() % 2 != 0)
      fail_pickle("it sets an item of what is no dict, or without a value");
    top().items.insert(top().items.end(), values.begin(), values.end());
  }
  void set_state(Pickled* state) const {
    if (top().kind != Kind::kCall || top().items[2] != none_)
      fail_pickle("it sets attributes twice, or of what is no object");
    top().items[2] = state;
  }

  void remember(Index key) {
    if (key > kMostPickledValues) fail_many_values();
    if (key >= std::ssize(memo_)) memo_.resize(key + 1);
    memo_[key] = &top();
  }
  void recall(Index key) {
    if (key >= std::ssize(memo_) || memo_[key] == nullptr)
      fail_pickle("it refers to a value that it has not made");
    push(memo_[key]);
  }

  void perform(Opcode opcode);

  const std::function<std::string(Index, Index)>& read_;
  const std::function<void(const std::string&)>& check_name_;
  std::string buffer_;
  Index used_ = 0;
  Pickle pickle_;
  Pickled* none_;
  Index count_ = 0;
  Values stack_;
  Values memo_;
  std::vector<std::size_t> marks_;
};

void Unpickler::perform(Opcode opcode) {
  switch (opcode) {
    case Opcode::kProto:
    case Opcode::kFrame:
      take(opcode == Opcode::kProto ? 1 : 8);
      return;
    case Opcode::kMark:
      count_value();
      return marks_.push_back(stack_.size());

    case Opcode::kNone:
      return push(none_);
    case Opcode::kNewTrue:
    case Opcode::kNewFalse:
      push(Kind::kBool).number = opcode == Opcode::kNewTrue ? 1 : 0;
      return;
    case Opcode::kBinInt1:
    case Opcode::kBinInt2:
      push(Kind::kInteger).number = take_number(opcode == Opcode::kBinInt1 ? 1 : 2);
      return;
    case Opcode::kBinInt:
      return push_integer(take(4));
    case Opcode::kLong1:
      return push_integer(take(take_number(1)));
    case Opcode::kInt:
      return push_decimal(take_line());
    case Opcode::kBinFloat:
      push(Kind::kFloat).number = static_cast<Index>(__builtin_bswap64(take_number(8)));
      return;
    case Opcode::kShortBinString:
    case Opcode::kShortBinUnicode:
      return push_text(Kind::kText, 1);
    case Opcode::kBinString:
    case Opcode::kBinUnicode:
      return push_text(Kind::kText, 4);
    case Opcode::kShortBinBytes:
      return push_text(Kind::kBytes, 1);
    case Opcode::kBinBytes:
      return push_text(Kind::kBytes, 4);
    case Opcode::kByteArray8:
      return push_text(Kind::kBytes, 8);

    case Opcode::kEmptyTuple:
    case Opcode::kEmptyList:
    case Opcode::kEmptySet:
      return push_items(Kind::kList, {});
    case Opcode::kTuple1:
      return push_items(Kind::kList, pop(1));
    case Opcode::kTuple2:
      return push_items(Kind::kList, pop(2));
    case Opcode::kTuple3:
      return push_items(Kind::kList, pop(3));
    case Opcode::kTuple:
    case Opcode::kFrozenSet:
      return push_items(Kind::kList, pop_to_mark());
    case Opcode::kAppend:
      return append(pop(1));
    case Opcode::kAppends:
    case Opcode::kAddItems:
      return append(pop_to_mark());
    case Opcode::kEmptyDict:
      return push_items(Kind::kDict, {});
    case Opcode::kSetItem:
      return set_items(pop(2));
    case Opcode::kSetItems:
      return set_items(pop_to_mark());

    case Opcode::kGlobal: {
      const std::string module = take_line();
      return push_name(module + '.' + take_line());
    }
    case Opcode::kStackGlobal: {
      const Values parts = pop(2);
      return push_name(parts[0]->text + '.' + parts[1]->text);
    }
    case Opcode::kReduce:
    case Opcode::kNewObj:
      return push_call();
    case Opcode::kBuild:
      return set_state(pop(1)[0]);
    case Opcode::kBinPersId:
      push_items(Kind::kPersistent, pop(1));
      return pickle_.persistent.push_back(&top());

    case Opcode::kBinPut:
      return remember(take_number(1));
    case Opcode::kLongBinPut:
      return remember(take_number(4));
    case Opcode::kMemoize:
      return remember(std::ssize(memo_));
    case Opcode::kBinGet:
      return recall(take_number(1));
    case Opcode::kLongBinGet:
      return recall(take_number(4));
    default:
      fail(
          "its pickle has the opcode {:#04x} at byte {}, which a checkpoint of tensors does not "
          "need; if it is not damaged, save its state_dict() again with torch.save",
          static_cast<int>(opcode), pickle_.bytes - 1);
  }
}

}  // namespace

Pickle unpickle(const std::function<std::string(Index, Index)>& read,
                const std::function<void(const std::string&)>& check_name) {
  return Unpickler(read, check_name).run();
}

void fail_pickle(std::string_view fault) {
  fail("its pickle is damaged: {}; download or write it again", fault);
}

}  // namespace plica::io
