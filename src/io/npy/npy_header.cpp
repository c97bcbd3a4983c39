#include "io/npy/npy_header.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/fail.h"
#include "base/kinds.h"
#include "base/text.h"
#include "io/stored.h"

namespace plica::io {
namespace {

constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';
constexpr std::size_t kMostQuoted = 24;

// NumPy's code without the byte order. Types that it lacks are opaque bytes.
std::string type_code(DType dtype) {
  constexpr std::string_view kLetters = "biufc";  // In the order of `Kind`.
  const char letter = is_numpy_type(dtype) ? kLetters[static_cast<int>(kind(dtype))] : 'V';
  return letter + std::to_string(itemsize(dtype));
}

[[noreturn]] void refuse(std::string_view family, std::string_view code) {
  fail<TypeError>("the array has {} dtype ({}), which plica cannot hold; convert it with NumPy",
                  family, in_quotes(code.substr(0, kMostQuoted)));
}

// The code for any other way in which NumPy lets a type be written.
std::string usual_code(std::string_view text) {
  // A C `long` and a pointer have 8 bytes, as wherever plica runs.
  constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"b1", " ? bool_ "},
      {"i1", " b byte "},
      {"i2", " h short "},
      {"i4", " i intc "},
      {"i8", " l q n p int int_ intp long longlong "},
      {"u1", " B ubyte "},
      {"u2", " H ushort "},
      {"u4", " I uintc "},
      {"u8", " L Q N P uint uintp ulong ulonglong "},
      {"f2", " e half "},
      {"f4", " f single "},
      {"f8", " d float double "},
      {"f16", " g longdouble float128 "},
      {"c8", " F csingle "},
      {"c16", " D complex cdouble "},
      {"c32", " G clongdouble complex256 "},
      {"O", " object object_ "},
      {"U", " c str str_ unicode bytes bytes_ "}};
  if (text.starts_with("datetime") || text.starts_with("timedelta")) return "M";
  for (const auto& [code, spellings] : kSpellings) {
    if (text.find(' ') == std::string_view::npos &&
        spellings.find(fmt::format(" {} ", text)) != std::string_view::npos)
      return std::string(code);
  }
  for (const DType dtype : kDTypes) {
    if (text == name(dtype) && is_numpy_type(dtype)) return type_code(dtype);
  }
  return std::string(text);
}

DType dtype_from(std::string_view text, std::optional<DType> stated) {
  const std::string code = usual_code(text);
  if (stated && code == type_code(*stated)) return *stated;
  // ml_dtypes writes e5m2 as a float of one byte.
  if (code == "f1" && stated.value_or(float8_e5m2) == float8_e5m2) return float8_e5m2;
  for (const DType dtype : kDTypes) {
    if (code != type_code(dtype)) continue;
    if (stated) {
      fail<TypeError>("the file holds {}, not {}; load it as it is and cast it",
                      is_numpy_type(dtype) ? name(dtype) : code, name(*stated));
    }
    if (is_numpy_type(dtype)) return dtype;
    fail<TypeError>(
        "the file holds opaque {} elements, as NumPy writes {}; name the dtype to load it", code,
        itemsize(dtype) == 2 ? "bfloat16" : "float8_e4m3fn and float8_e5m2");
  }
  if (code == "f12" || code == "f16" || code == "c24" || code == "c32")
    refuse("a long double", text);
  const auto starts = [&](std::string_view letters) { return code.find_first_of(letters) == 0; };
  if (starts("O")) refuse("an object", text);
  if (starts("SUaT")) refuse("a string", text);
  if (starts("Mm")) refuse("a datetime", text);
  refuse(starts("V") ? "a void" : "an unknown", text);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_expecting(in_quotes(token));
  }

  void expect_end() {
    skip_space();
    if (!rest_.empty()) fail_expecting("its end");
  }

  // Calls `item` for each entry up to `close`. A trailing comma is optional.
  template <class Item>
  void items_until(std::string_view close, Item item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    accept("u");  // Python 2.
    const std::size_t end = rest_.empty() ? 0 : rest_.find(rest_[0], 1);
    if (rest_.find_first_of("'\"") != 0 || end == std::string_view::npos)
      fail_expecting("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) fail_expecting("True or False");
    return false;
  }

  Shape shape() {
    Shape sizes;
    expect("(");
    items_until(")", [&] {
      Index size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) fail_expecting("a size from 0 to 2^63 - 1");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2.
      if (sizes.size() == kMaxRank) fail("the array has more than {} axes, the limit", kMaxRank);
      sizes.push_back(size);
    });
    return sizes;
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  [[noreturn]] void fail_expecting(std::string_view what) const {
    fail("the header is damaged: expected {}, but found {}", what,
         rest_.empty() ? "its end" : in_quotes(rest_.substr(0, kMostQuoted)));
  }

  std::string_view rest_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text, StatedType stated) {
  std::optional<std::string_view> code;
  std::optional<bool> fortran;
  std::optional<Shape> shape;
  Parser parser(text);
  parser.expect("{");
  parser.items_until("}", [&] {
    const std::string_view key = parser.string();
    parser.expect(":");
    if (key == "descr" && !code) {
      if (parser.accept("[") || parser.accept("(")) refuse("a structured", "[...]");
      code = parser.string();
    } else if (key == "fortran_order" && !fortran) {
      fortran = parser.boolean();
    } else if (key == "shape" && !shape) {
      shape = parser.shape();
    } else {
      fail("the header is damaged: the key {} is unknown or repeated",
           in_quotes(key.substr(0, kMostQuoted)));
    }
  });
  parser.expect_end();
  if (!code || !fortran || !shape) {
    fail("the header is damaged: it needs the keys descr, fortran_order and shape");
  }

  const bool ordered = code->find_first_of("<>") == 0;
  const bool foreign = ordered && code->front() != kNativeOrder;
  if (ordered || code->find_first_of("|=") == 0) code->remove_prefix(1);
  const DType dtype =
      dtype_from(*code, stated.must_hold || code->starts_with('V') ? stated.dtype : std::nullopt);
  return {description_of(dtype, *shape, *fortran ? Order::F : Order::C),
          foreign && itemsize(dtype) > 1};
}

DType numpy_type_in(std::string_view text) {
  return dtype_from(text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0), std::nullopt);
}

std::string numpy_type_text(DType dtype) {
  return (itemsize(dtype) == 1 ? '|' : kNativeOrder) + type_code(dtype);
}

std::string npy_header_text(DType dtype, Order order, const Shape& shape) {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}",
                     numpy_type_text(dtype), order == Order::F ? "True" : "False",
                     to_string(shape));
}

}  // namespace plica::io
