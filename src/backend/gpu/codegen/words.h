// Expressions that take words apart and put them together. Sizes are in bytes, and powers of two.
#pragma once

#include <plica/shape.h>

#include <span>
#include <string>

namespace plica::gpu {

// "u32".
std::string bits_type(Index bytes);

std::string zero_word(Index bytes);

// Piece number `index`, counted from the lowest address.
std::string piece_of(const std::string& word, Index word_bytes, Index piece_bytes, Index index);

std::string word_of(std::span<const std::string> pieces, Index piece_bytes);

}  // namespace plica::gpu
