#include "io/pytorch/flatten.h"

#include <fmt/format.h>
#include <plica/scalar.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"
#include "io/stored.h"

namespace plica::io {
namespace {

// None for the whole checkpoint.
using DottedName = std::optional<std::string>;

std::string in_hex(std::string_view bytes) {
  return joined(bytes, "", [](unsigned char byte) { return fmt::format("{:02x}", byte); });
}

// Python 2's strings may hold any bytes.
bool is_utf8(const std::string& text) {
  try {
    return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; }) ||
           !json_string(text).empty();
  } catch (const ValueError&) {
    return false;
  }
}

// Of a two's complement, the lowest byte first. A negative number is its inverse plus 1.
std::string decimal_of(std::string_view bytes) {
  const bool is_negative = (bytes.back() & 0x80) != 0;
  std::string digits = "0";  // The lowest first.
  for (std::size_t i = bytes.size(); i-- > 0;) {
    int carry = (is_negative ? ~bytes[i] : bytes[i]) & 0xFF;
    if (is_negative && i == 0) ++carry;
    for (char& digit : digits) {
      carry += (digit - '0') * 256;
      digit = static_cast<char>('0' + carry % 10);
      carry /= 10;
    }
    for (; carry > 0; carry /= 10) digits += static_cast<char>('0' + carry % 10);
  }
  return (is_negative ? "-" : "") + std::string(digits.rbegin(), digits.rend());
}

// As Python's json writes it.
std::string decimal_of(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

Callee callee_of(const Pickled& call) {
  const std::optional<Callee> callee = callee_named(call.callee());
  if (!callee) fail_pickle(fmt::format("it calls {}", call.callee()));
  const bool may_have_state = callee == Callee::kDict || callee == Callee::kNamespace ||
                              callee == Callee::kNumpyType || callee == Callee::kNumpyArray;
  if ((!call.entries().empty() && callee != Callee::kDict) ||
      (call.state().kind != Pickled::Kind::kNone && !may_have_state)) {
    fail_pickle(fmt::format("it changes the result of {}", call.callee()));
  }
  return *callee;
}

// The items of a list, a tuple, a set or a torch.Size.
std::optional<Pickled::Items> list_items(const Pickled& value) {
  if (value.kind == Pickled::Kind::kList) return value.items;
  if (value.kind != Pickled::Kind::kCall || callee_of(value) != Callee::kList) return std::nullopt;
  if (value.arguments().size() != 1 || value.arguments()[0]->kind != Pickled::Kind::kList)
    fail_pickle("a set or a size lacks its items");
  return value.arguments()[0]->items;
}

struct PlainValue {
  std::string text;
  bool is_json = true;  // Or else a string.
};

class Flattener {
 public:
  using Kind = Pickled::Kind;

  Flattened run(const Pickled& root) && {
    add(root, std::nullopt);
    return std::move(result_);
  }

 private:
  // A shared string, or the start of a dotted name, may be repeated any number of times.
  void count_bytes(Index bytes) {
    text_bytes_ += bytes;
    if (text_bytes_ > kLongestDirectory) {
      fail("its names and plain values have more than {} bytes, the limit; save only its tensors",
           kLongestDirectory);
    }
  }
  std::string counted_text(std::string text) {
    count_bytes(std::ssize(text));
    return text;
  }
  PlainValue string(const std::string& text) {
    return {counted_text(is_utf8(text) ? text : in_hex(text)), false};
  }

  // None for a type that has no plain values.
  std::optional<PlainValue> plain_scalar(const TensorRecord& scalar) {
    if (!scalar.dtype || kind(*scalar.dtype) == plica::Kind::Complex) return std::nullopt;
    std::string bytes = *scalar.held;
    if (scalar.is_held_swapped) std::ranges::reverse(bytes);
    if (scalar.dtype == bool_) return PlainValue{counted_text(bytes[0] != 0 ? "true" : "false")};
    const Scalar value(*scalar.dtype, bytes.data());
    return PlainValue{counted_text(kind(value.dtype()) == plica::Kind::Float
                                       ? decimal_of(value.as<double>())
                                       : to_string(value))};
  }

  std::optional<PlainValue> plain_call(const Pickled& call) {
    const Pickled::Items arguments = call.arguments();
    const Callee callee = callee_of(call);
    if (callee == Callee::kBytes) return string(in_hex(bytes_in(call)));
    if (callee == Callee::kNumpyType) return string(numpy_type_name(call));
    if (callee == Callee::kNumpyScalar) return plain_scalar(numpy_record(callee, call));
    if (callee != Callee::kDevice) return std::nullopt;
    if (arguments.empty()) fail_pickle("a device has no name");
    return string(arguments[0]->text +
                  (arguments.size() > 1 ? fmt::format(":{}", arguments[1]->number) : ""));
  }

  std::optional<PlainValue> plain_list(Pickled::Items items) {
    std::string text;
    for (const Pickled* const item : items) {
      const std::optional<PlainValue> each = plain(*item);
      if (!each) return std::nullopt;
      text += text.empty() ? "" : ", ";
      text += each->is_json ? each->text : json_string(each->text);
    }
    return PlainValue{counted_text('[' + text + ']')};
  }

  // None if it is, or holds, a tensor or a dict.
  std::optional<PlainValue> plain(const Pickled& value) {
    if (const auto items = list_items(value)) return plain_list(*items);
    switch (value.kind) {
      case Kind::kNone:
        return PlainValue{counted_text("null")};
      case Kind::kBool:
        return PlainValue{counted_text(value.number != 0 ? "true" : "false")};
      case Kind::kInteger:
        return PlainValue{counted_text(std::to_string(value.number))};
      case Kind::kLong:
        return PlainValue{counted_text(decimal_of(value.text))};
      case Kind::kFloat:
        return PlainValue{counted_text(decimal_of(std::bit_cast<double>(value.number)))};
      case Kind::kText:
      case Kind::kName:
        return string(value.text);
      case Kind::kBytes:
        return string(in_hex(value.text));
      case Kind::kCall:
        return plain_call(value);
      default:
        return std::nullopt;
    }
  }

  std::string below(const DottedName& name, const std::string& key) {
    return counted_text(name ? *name + '.' + key : key);
  }

  void add_plain(const std::string& name, std::string text) {
    if (!result_.metadata.emplace(name, std::move(text)).second) {
      fail("two of its values would be called {}; save it with other keys",
           in_quotes_shortened(name));
    }
    if (std::ssize(result_.metadata) > kMostMembers)
      fail("the metadata has more than {} entries, the limit; save only its tensors", kMostMembers);
  }

  void add_entry(const Pickled& key, const Pickled& value, const DottedName& name) {
    const std::optional<PlainValue> text = plain(key);
    if (!text) fail("a key of a dict is a tensor or a dict; save it with names for keys");
    add(value, below(name, text->text));
  }

  void add_entries(Pickled::Items entries, const DottedName& name) {
    for (std::size_t i = 0; i < entries.size(); i += 2)
      add_entry(*entries[i], *entries[i + 1], name);
  }

  // A state dict's `_metadata` has only the versions of its modules' classes.
  void add_attributes(const Pickled& state, const DottedName& name) {
    if (state.kind == Kind::kNone) return;
    if (state.kind != Kind::kDict) fail_pickle("an object's attributes are no dict");
    for (std::size_t i = 0; i < state.items.size(); i += 2) {
      if (state.items[i]->text != "_metadata")
        add_entry(*state.items[i], *state.items[i + 1], name);
    }
  }

  // A Counter is made of a dict, and Python 2's OrderedDict of a list of pairs.
  void add_first_entries(const Pickled& source, const DottedName& name) {
    if (source.kind == Kind::kDict) return add_entries(source.items, name);
    if (source.kind != Kind::kList) fail_pickle("a dict is made of what is no list");
    for (const Pickled* const pair : source.items) {
      if (pair->kind != Kind::kList || pair->items.size() != 2)
        fail_pickle("a dict is made of what are no pairs");
      add_entries(pair->items, name);
    }
  }

  void add_tensor(Callee callee, Pickled::Items arguments, const std::string& name) {
    if (callee == Callee::kParameter) {  // (tensor, requires_grad, hooks, attributes)
      if (arguments.empty() || arguments[0]->kind != Kind::kCall)
        fail_pickle("a parameter has no tensor");
      add_tensor(callee_of(*arguments[0]), arguments[0]->arguments(), name);
      if (arguments.size() > 3) add_attributes(*arguments[3], name);
    } else if (callee ==
               Callee::kTensorWithAttributes) {  // (function, class, arguments, attributes)
      const auto inner = arguments.size() == 4 ? callee_named(arguments[0]->text) : std::nullopt;
      if (!inner) fail_pickle("attributes lack their tensor");
      add_tensor(*inner, arguments[2]->items, name);
      add_attributes(*arguments[3], name);
    } else if (callee != Callee::kTensorV1 && callee != Callee::kTensorV2 &&
               callee != Callee::kTensorV3) {
      fail_pickle("another value stands for a tensor");
    } else {
      result_.tensors.emplace_back(counted_text(name),
                                   in_context([&] { return "tensor " + in_quotes_shortened(name); },
                                              [&] { return tensor_record(callee, arguments); }));
    }
  }

  void add_object(const Pickled& call, const DottedName& name) {
    const Callee callee = callee_of(call);
    if (callee == Callee::kNumpyScalar || callee == Callee::kNumpyArray ||
        callee == Callee::kNumpyBuffer) {
      const TensorRecord record = numpy_record(callee, call);
      count_bytes(record.bytes.size());
      result_.tensors.emplace_back(counted_text(name.value_or("tensor")), record);
      return;
    }
    if (callee != Callee::kDict && callee != Callee::kNamespace)
      return add_tensor(callee, call.arguments(), name.value_or("tensor"));
    for (const Pickled* const source : call.arguments()) add_first_entries(*source, name);
    add_entries(call.entries(), name);
    add_attributes(call.state(), name);
  }

  void add(const Pickled& value, const DottedName& name) {
    if (std::optional<PlainValue> text = plain(value))
      return add_plain(name.value_or("value"), std::move(text->text));
    const std::size_t before = result_.tensors.size() + result_.metadata.size();
    if (const auto items = list_items(value)) {
      for (Index i = 0; const Pickled* const item : *items)
        add(*item, below(name, std::to_string(i++)));
    } else if (value.kind == Kind::kDict) {
      add_entries(value.items, name);
    } else if (value.kind == Kind::kCall) {
      add_object(value, name);
    } else {
      fail("{} is a storage without a tensor; save a tensor of it",
           in_quotes_shortened(name.value_or("value")));
    }
    if (name && result_.tensors.size() + result_.metadata.size() == before) add_plain(*name, "{}");
  }

  Flattened result_;
  Index text_bytes_ = 0;
};

}  // namespace

Flattened flattened(const Pickle& pickle) { return Flattener().run(*pickle.root); }

}  // namespace plica::io
