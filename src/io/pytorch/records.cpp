#include "io/pytorch/records.h"

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"

namespace plica::io {
namespace {

// Of a storage's key, which is a number, and of a type's name.
constexpr std::size_t kLongestWord = 64;

Index size_in(const Pickled& value) {
  if (value.kind != Pickled::Kind::kInteger || value.number < 0)
    fail_pickle("a size, a stride or an offset is negative, or no 64-bit integer");
  return value.number;
}

Indices sizes_in(const Pickled& value) {
  if (value.kind == Pickled::Kind::kCall && value.callee() == "torch.Size" &&
      value.arguments().size() == 1) {
    return sizes_in(*value.arguments()[0]);
  }
  if (value.kind != Pickled::Kind::kList) fail_pickle("a shape or its strides are no tuple");
  check_rank("its shape", value.items.size());
  Indices sizes;
  for (const Pickled* const item : value.items) sizes.push_back(size_in(*item));
  return sizes;
}

void read_flags(const Pickled& flags, TensorRecord& tensor) {
  if (flags.kind == Pickled::Kind::kNone) return;
  if (flags.kind != Pickled::Kind::kDict) fail_pickle("a tensor's flags are no dict");
  for (std::size_t i = 0; i < flags.items.size(); i += 2) {
    const std::string& flag = flags.items[i]->text;
    if ((flag != "conj" && flag != "neg") || flags.items[i + 1]->number != 1) {
      fail("it has the flag {}, which plica does not know; save a clone() of it",
           in_quotes_shortened(flag));
    }
    (flag == "conj" ? tensor.is_conjugated : tensor.is_negated) = true;
  }
}

// Finds the bytes that the tensor reaches. A stride that leads nowhere may be any number, and is
// replaced.
void place_in_storage(TensorRecord& tensor, Index offset, Index element) {
  const Index count = checked_numel("its shape", tensor.shape);
  checked_mul("its shape", count, element);
  const Strides usual = gapless_strides<Index>(tensor.shape, Order::C);
  Index end = checked_add("its offset", offset, 1);
  for (std::size_t axis = 0; axis < usual.size(); ++axis) {
    if (count == 0 || tensor.shape[axis] == 1) {
      tensor.strides[axis] = usual[axis];
    } else {
      end = checked_add("its strides", end,
                        checked_mul("its strides", tensor.shape[axis] - 1, tensor.strides[axis]));
    }
  }
  if (count == 0) return;
  const Range window = tensor.storage.window;
  if (end > window.size() / element) {
    fail_pickle(fmt::format(
        "shape {} with strides {} from offset {} needs {} elements, but the "
        "storage has {}",
        to_string(tensor.shape), to_string(tensor.strides), offset, end, window.size() / element));
  }
  tensor.bytes = {window.begin + offset * element, window.begin + end * element};
}

}  // namespace

// ("storage", type, key, device, elements), and in the legacy kind None or (key, offset, elements).
StorageRecord storage_record(const Pickled& persistent) {
  if (persistent.kind != Pickled::Kind::kPersistent) fail_pickle("a tensor has no storage");
  const Pickled::Items fields = persistent.items[0]->items;
  if (fields.size() < 5 || fields.size() > 6 || fields[0]->text != "storage")
    fail_pickle("a storage is not described as one");
  const std::optional<DType> dtype = storage_type_named(fields[1]->text);
  const std::string& key = fields[2]->text;
  if (!dtype || fields[2]->kind != Pickled::Kind::kText || key.size() > kLongestWord)
    fail_pickle("a storage lacks its type or its key");
  const auto bytes_in = [element = itemsize(*dtype)](const Pickled* count) {
    return checked_mul("its storage", size_in(*count), element);
  };
  const Index bytes = bytes_in(fields[4]);
  if (fields.size() == 5 || fields[5]->kind == Pickled::Kind::kNone)
    return {key, *dtype, bytes, {0, bytes}};
  const Pickled::Items part = fields[5]->items;
  if (part.size() != 3 || bytes_in(part[2]) > bytes - bytes_in(part[1]))
    fail_pickle("a part of a storage does not lie within it");
  return {key, *dtype, bytes, {bytes_in(part[1]), bytes_in(part[1]) + bytes_in(part[2])}};
}

// (storage, offset, shape, strides). Version 2 adds (requires_grad, hooks) and version 3 a type.
// Flags may follow those.
TensorRecord tensor_record(Callee version, Pickled::Items arguments) {
  const std::size_t needed = version == Callee::kTensorV1   ? 4
                             : version == Callee::kTensorV2 ? 6
                                                            : 7;
  if (arguments.size() != needed && arguments.size() != needed + 1)
    fail_pickle("a tensor has the wrong number of arguments");
  const StorageRecord storage = storage_record(*arguments[0]);
  TensorRecord tensor{storage, storage.dtype};
  if (version == Callee::kTensorV3) {
    tensor.type_name = arguments[6]->text.substr(0, kLongestWord);
    tensor.dtype = torch_dtype_named(tensor.type_name);
    if (!tensor.dtype && !is_foreign_dtype(tensor.type_name)) fail_pickle("a tensor has no type");
  }
  if (!tensor.dtype) return tensor;
  const Index element = itemsize(*tensor.dtype);
  tensor.shape = sizes_in(*arguments[2]);
  tensor.strides = sizes_in(*arguments[3]);
  if (tensor.shape.size() != tensor.strides.size())
    fail_pickle("a tensor does not have one stride for each axis");
  place_in_storage(tensor, size_in(*arguments[1]), element);
  if (arguments.size() > needed) read_flags(*arguments[needed], tensor);
  return tensor;
}

}  // namespace plica::io
