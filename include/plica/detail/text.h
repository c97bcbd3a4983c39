// Pieces of error messages and reports.
#pragma once

#include <plica/shape.h>

#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace plica::detail {

// Foreign text in double quotes, with control characters and broken UTF-8 escaped.
std::string in_quotes(std::string_view text);

// The same, for text that may be of any length.
std::string in_quotes_shortened(std::string_view text);

// "512 B", "1.5 MiB".
std::string byte_count(Index bytes);

// "1 box", "2 boxes".
std::string counted(Index count, std::string_view one, std::string_view many);

template <class Sequence, class ToText>
std::string joined(const Sequence& items, std::string_view separator, ToText to_text) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(to_text(item));
    before = separator;
  }
  return text;
}

}  // namespace plica::detail
#pragma GCC visibility pop
