#include "io/pytorch/records.h"

#include <plica/layout.h>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "io/npy/npy_header.h"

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

// Protocol 2 has bytes as text, with a character for each.
std::string from_latin1(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_pair = (text[i] & 0x80) != 0 && i + 1 < text.size();
    bytes += is_pair ? static_cast<char>((text[i] & 3) << 6 | (text[i + 1] & 0x3F)) : text[i];
    if (is_pair) ++i;
  }
  return bytes;
}

// dtype(code, align, copy), with the state (version, byte order, ...).
TensorRecord record_of_type(const Pickled& type) {
  if (type.kind != Pickled::Kind::kCall || callee_named(type.callee()) != Callee::kNumpyType ||
      type.arguments().empty() || type.state().items.size() < 2)
    fail_pickle("a type of NumPy's is not described as one");
  TensorRecord record{};
  record.type_name = type.arguments()[0]->text.substr(0, kLongestWord);
  record.is_held_swapped = type.state().items[1]->text == ">";
  try {
    record.dtype = numpy_type_in(record.type_name);
  } catch (const TypeError&) {
    record.type_name = in_quotes(record.type_name) + " of NumPy";
  }
  return record;
}

}  // namespace

std::string bytes_in(const Pickled& value) {
  if (value.kind == Pickled::Kind::kBytes || value.kind == Pickled::Kind::kText) return value.text;
  if (value.kind != Pickled::Kind::kCall || callee_named(value.callee()) != Callee::kBytes)
    fail_pickle("another value stands for bytes");
  const Pickled::Items arguments = value.arguments();
  if (!arguments.empty() && (arguments.size() != 2 || arguments[1]->text != "latin1"))
    fail_pickle("bytes are not in Latin-1");
  return arguments.empty() ? "" : from_latin1(arguments[0]->text);
}

std::string numpy_type_name(const Pickled& call) {
  const TensorRecord record = record_of_type(call);
  return record.dtype ? std::string(name(*record.dtype)) : call.arguments()[0]->text;
}

// A scalar has the arguments (type, bytes), and a buffer (bytes, type, shape, order). An array has
// the state (version, shape, type, is_column_major, bytes).
TensorRecord numpy_record(Callee callee, const Pickled& call) {
  const bool is_array = callee == Callee::kNumpyArray;
  const bool is_scalar = callee == Callee::kNumpyScalar;
  const Pickled::Items fields = is_array ? call.state().items : call.arguments();
  if (fields.size() < (is_array ? 5U : is_scalar ? 2U : 4U))
    fail_pickle("an array of NumPy's lacks some of its parts");
  TensorRecord record = record_of_type(*fields[is_array ? 2 : is_scalar ? 0 : 1]);
  if (!record.dtype) return record;
  if (!is_scalar) record.shape = sizes_in(*fields[is_array ? 1 : 2]);
  const bool is_column_major = !is_scalar && (fields[3]->number != 0 || fields[3]->text == "F");
  record.held = std::make_shared<const std::string>(bytes_in(*fields[is_array    ? 4
                                                                     : is_scalar ? 1
                                                                                 : 0]));
  record.bytes = {0, std::ssize(*record.held)};
  if (checked_mul("its shape", checked_numel("its shape", record.shape), itemsize(*record.dtype)) !=
      record.bytes.size()) {
    fail_pickle(fmt::format("an array of {} {} has {} bytes", name(*record.dtype),
                            to_string(record.shape), record.bytes.size()));
  }
  record.strides = gapless_strides<Index>(record.shape, is_column_major ? Order::F : Order::C);
  // With the order "K", the shape is as it lies in memory, and a permutation follows.
  if (!is_array && !is_scalar && fields[3]->text == "K") {
    const Axes order = fields.size() > 4 ? sizes_in(*fields[4]) : Axes();
    const Layout layout = Layout(record.shape).permute(order);
    record.shape = layout.shape();
    record.strides = layout.top().strides();
  }
  return record;
}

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
  const auto bytes_of = [element = itemsize(*dtype)](const Pickled* count) {
    return checked_mul("its storage", size_in(*count), element);
  };
  const Index bytes = bytes_of(fields[4]);
  if (fields.size() == 5 || fields[5]->kind == Pickled::Kind::kNone)
    return {key, *dtype, bytes, {0, bytes}};
  const Pickled::Items part = fields[5]->items;
  if (part.size() != 3 || bytes_of(part[2]) > bytes - bytes_of(part[1]))
    fail_pickle("a part of a storage does not lie within it");
  return {key, *dtype, bytes, {bytes_of(part[1]), bytes_of(part[1]) + bytes_of(part[2])}};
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
