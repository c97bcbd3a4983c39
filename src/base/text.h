#pragma once

#include <plica/detail/text.h>

namespace plica {
using detail::byte_count, detail::counted, detail::in_quotes, detail::in_quotes_shortened,
    detail::joined;
}  // namespace plica
