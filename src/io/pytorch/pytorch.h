// The files of torch.save: a pickle that describes tensors, and the storages that they are views
// of.
#pragma once

#include <plica/files.h>

#include <string_view>

#include "io/reading.h"

namespace plica::io {

class ZipReader;

// Since PyTorch 1.6, a zip file with NAME/data.pkl, and NAME/data/KEY for each storage.
bool is_pytorch(const ZipReader& zip);
Archive read_pytorch(const std::shared_ptr<ZipReader>& zip, const Request& request);

// Before that, five pickles, and then each storage after the number of its elements.
bool is_legacy_pytorch(std::string_view head);
Archive read_legacy_pytorch(const std::shared_ptr<const OpenedFile>& file, const Request& request);

}  // namespace plica::io
