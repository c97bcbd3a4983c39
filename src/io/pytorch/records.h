// What a checkpoint's pickle says of a storage, and of a tensor in one.
#pragma once

#include <plica/dtype.h>
#include <plica/shape.h>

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
};

// These throw unless all is as PyTorch writes it.
StorageRecord storage_record(const Pickled& persistent);
TensorRecord tensor_record(Callee version, Pickled::Items arguments);

}  // namespace plica::io
