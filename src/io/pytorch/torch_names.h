// The names that a checkpoint's pickle may hold.
#pragma once

#include <plica/dtype.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace plica::io {

// What a call of a name stands for.
enum class Callee : std::uint8_t {
  kTensorV1,
  kTensorV2,
  kTensorV3,
  kParameter,
  kTensorWithAttributes,
  kDict,
  kNamespace,
  kList,
  kDevice,
  kBytes,
  kNumpyType,
  kNumpyScalar,
  kNumpyArray,
  kNumpyBuffer,
};

std::optional<Callee> callee_named(std::string_view name);
// The elements' type for "torch.FloatStorage", and for "torch.float32".
std::optional<DType> storage_type_named(std::string_view name);
std::optional<DType> torch_dtype_named(std::string_view name);
// Whether it is a type of PyTorch's that plica lacks.
bool is_foreign_dtype(std::string_view name);

// Throws unless one of those knows the name.
void check_torch_name(const std::string& name);

}  // namespace plica::io
