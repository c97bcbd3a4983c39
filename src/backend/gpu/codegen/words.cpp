#include "backend/gpu/codegen/words.h"

#include <fmt/core.h>

namespace plica::gpu {

std::string bits_type(Index bytes) { return fmt::format("u{}", 8 * bytes); }

std::string zero_word(Index bytes) { return bytes == 16 ? "pack128(0, 0, 0, 0)" : "0"; }

std::string piece_of(const std::string& word, Index word_bytes, Index piece_bytes, Index index) {
  if (word_bytes == piece_bytes) return word;
  const Index at = index * piece_bytes;
  if (word_bytes < 16) return fmt::format("({})({} >> {})", bits_type(piece_bytes), word, 8 * at);
  if (piece_bytes == 8) return fmt::format("{}_half({})", index == 0 ? "low" : "high", word);
  return piece_of(word + '.' + "xyzw"[at / 4], 4, piece_bytes, at % 4 / piece_bytes);
}

std::string word_of(std::span<const std::string> pieces, Index piece_bytes) {
  const Index bytes = std::ssize(pieces) * piece_bytes;
  if (pieces.size() == 1) return pieces[0];
  if (bytes == 16 && piece_bytes == 8) {
    return fmt::format("from_halves({}, {})", pieces[0], pieces[1]);
  }
  if (bytes == 16) {
    const std::size_t count = pieces.size() / 4;
    const auto quarter = [&](std::size_t i) {
      return word_of(pieces.subspan(i * count, count), piece_bytes);
    };
    return fmt::format("pack128({}, {}, {}, {})", quarter(0), quarter(1), quarter(2), quarter(3));
  }
  std::string word = pieces[0];
  for (Index i = 1; i < std::ssize(pieces); ++i) {
    word += fmt::format(" | ({}){} << {}", bits_type(bytes), pieces[i], 8 * i * piece_bytes);
  }
  return "(" + word + ")";
}

}  // namespace plica::gpu
