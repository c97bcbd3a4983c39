// What a checkpoint's pickle says of a storage, and of a tensor in one.
#pragma once

#include <plica/dtype.h>
#include <plica/shape.h>

#include <memory>
#include <optional>
#include <string>

#include "io/pytorch/pickle.h"
#include "io/pytorch/torch_names.h"

namespace plica::io {

struct StorageRecord {
  std::string key;
  DType dtype;
  Index bytes;
  Range window;  // Those of its bytes that are meant. Before PyTorch 0.4 they could be a part.
};

struct TensorRecord {
  StorageRecord storage;
  std::optional<DType> dtype;  // None if plica lacks it. Then just `type_name` follows.
  std::string type_name = {};
  Shape shape = {};
  Strides strides = {};
  Range bytes = {};  // Of the storage, from the first element to the last. They lie within it.
  // PyTorch puts these off until the values are read.
  bool is_conjugated = false;
  bool is_negated = false;
  // NumPy's values lie in the pickle, and have no storage.
  std::shared_ptr<const std::string> held = nullptr;
  bool is_held_swapped = false;
};

// These throw unless all is as PyTorch writes it.
StorageRecord storage_record(const Pickled& persistent);
TensorRecord tensor_record(Callee version, Pickled::Items arguments);
// For the call that makes one of NumPy's arrays or scalars.
TensorRecord numpy_record(Callee callee, const Pickled& call);
// As in "float32" or "U5", for the call that makes one of its types.
std::string numpy_type_name(const Pickled& call);
// Of Python's `bytes`, in any protocol.
std::string bytes_in(const Pickled& value);

}  // namespace plica::io
