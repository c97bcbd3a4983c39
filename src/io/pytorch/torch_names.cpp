#include "io/pytorch/torch_names.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/text.h"

namespace plica::io {
namespace {

constexpr std::pair<std::string_view, Callee> kCallees[] = {
    {"torch._utils._rebuild_tensor", Callee::kTensorV1},
    {"torch._utils._rebuild_tensor_v2", Callee::kTensorV2},
    {"torch._utils._rebuild_tensor_v3", Callee::kTensorV3},
    {"torch._utils._rebuild_parameter", Callee::kParameter},
    {"torch._utils._rebuild_parameter_with_state", Callee::kParameter},
    {"torch.nn.parameter.Parameter", Callee::kParameter},
    {"torch._tensor._rebuild_from_type_v2", Callee::kTensorWithAttributes},
    {"collections.OrderedDict", Callee::kDict},
    {"collections.Counter", Callee::kDict},
    {"argparse.Namespace", Callee::kNamespace},
    {"torch.Size", Callee::kList},
    {"builtins.set", Callee::kList},
    {"torch.device", Callee::kDevice},
    {"_codecs.encode", Callee::kBytes},
    {"builtins.bytes", Callee::kBytes},
    {"numpy.dtype", Callee::kNumpyType},
    {"numpy.core.multiarray.scalar", Callee::kNumpyScalar},
    {"numpy.core.multiarray._reconstruct", Callee::kNumpyArray},
    {"numpy.core.numeric._frombuffer", Callee::kNumpyBuffer},
};

constexpr std::pair<std::string_view, DType> kStorageTypes[] = {
    {"BoolStorage", bool_},
    {"CharStorage", int8},
    {"ShortStorage", int16},
    {"IntStorage", int32},
    {"LongStorage", int64},
    {"ByteStorage", uint8},
    {"HalfStorage", float16},
    {"BFloat16Storage", bfloat16},
    {"FloatStorage", float32},
    {"DoubleStorage", float64},
    {"ComplexFloatStorage", complex64},
    {"ComplexDoubleStorage", complex128},
    {"storage.UntypedStorage", uint8},
};

constexpr std::string_view kForeignDTypes[] = {"torch.complex32", "torch.float8_e4m3fnuz",
                                               "torch.float8_e5m2fnuz", "torch.float8_e8m0fnu",
                                               "torch.float4_e2m1fn_x2"};

// Names that begin so, and what to save in their place.
constexpr std::pair<std::string_view, std::string_view> kRemedies[] = {
    {"__torch__", "torch.jit.load(path).state_dict()"},
    {"torch._utils._rebuild_sparse", "its sparse tensors after to_dense()"},
    {"torch._utils._rebuild_qtensor", "its quantized tensors after dequantize()"},
    {"numpy.random", "each generator's bit_generator.state in its place"},
    {"", "only tensors and plain values, such as a model's state_dict()"},
};

template <class Meaning, std::size_t kCount>
std::optional<Meaning> look_up(const std::pair<std::string_view, Meaning> (&table)[kCount],
                               std::string_view name) {
  for (const auto& [known, meaning] : table) {
    if (known == name) return meaning;
  }
  return std::nullopt;
}

bool skip_prefix(std::string_view& name, std::string_view prefix) {
  const bool is_there = name.starts_with(prefix);
  if (is_there) name.remove_prefix(prefix.size());
  return is_there;
}

}  // namespace

std::optional<Callee> callee_named(std::string_view name) { return look_up(kCallees, name); }

std::optional<DType> storage_type_named(std::string_view name) {
  if (!skip_prefix(name, "torch.")) return std::nullopt;
  skip_prefix(name, "cuda.");
  return look_up(kStorageTypes, name);
}

std::optional<DType> torch_dtype_named(std::string_view name) {
  if (!skip_prefix(name, "torch.")) return std::nullopt;
  for (const DType dtype : kDTypes) {
    if (plica::name(dtype) == name) return dtype;
  }
  return std::nullopt;
}

bool is_foreign_dtype(std::string_view name) {
  return std::ranges::count(kForeignDTypes, name) > 0;
}

void check_torch_name(const std::string& name) {
  // The classes are arguments of the calls that make a tensor with attributes, and an array.
  if (callee_named(name) || storage_type_named(name) || torch_dtype_named(name) ||
      is_foreign_dtype(name) || name == "torch.Tensor" || name == "numpy.ndarray") {
    return;
  }
  const auto* const remedy = std::ranges::find_if(
      kRemedies, [&](const auto& each) { return name.starts_with(each.first); });
  fail(
      "its pickle needs {}, and plica runs no code from a file; if you trust it, load it with "
      "PyTorch and save {}",
      in_quotes_shortened(name), remedy->second);
}

}  // namespace plica::io
