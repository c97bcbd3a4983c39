// libdivide's C interface. The C++ one of its version 3 has a fault that Clang 19 and later refuse,
// so the header is read as C.
#pragma once

// Those that it includes must have been read as C++.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC system_header
#pragma push_macro("__cplusplus")
#undef __cplusplus
#include <libdivide.h>
#pragma pop_macro("__cplusplus")
