#include "io/reading.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/checked.h"
#include "base/fail.h"
#include "base/os_error.h"
#include "base/text.h"
#include "graph/lock.h"
#include "ops/builders.h"
#include "runtime/environment.h"
#include "runtime/threads.h"

namespace plica::io {
namespace {

// Less is read sooner than it is mapped, and a process has room for only so many mappings.
constexpr Index kLeastMapped = Index{64} << 10;
// Enough for many threads, and soon read from a slow disk.
constexpr Index kPiecesInRound = 128;

// As the deleter of a tensor's owner, it also marks the tensor as a mapping.
struct Unmap {
  void operator()(void* address) const { munmap(address, size); }

  Index size;
  FileIdentity file;
};

// Each tensor has a mapping of its own, so that no other sees its writes.
Tensor mapped_bytes(const OpenedFile& file, Range range) {
  const Index lead = range.begin % sysconf(_SC_PAGESIZE);
  const Index size = lead + range.size();
  void* const address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                             file.descriptor(), range.begin - lead);
  if (address == MAP_FAILED) fail_os("cannot map it, so use open, or load it without mmap");
  const std::shared_ptr<void> owner(address, Unmap{size, file.identity()});
  return from_memory(static_cast<std::byte*>(address) + lead, uint8, {range.size()}, {}, owner);
}

Tensor room_for(Index count) {
  constexpr const char* kRemedy = "use open, which reads a file in parts";
  if (count > memory_limit()) {
    fail<MemoryError>("its data has {}, and this process may use {} of memory; {}",
                      byte_count(count), byte_count(memory_limit()), kRemedy);
  }
  try {
    return empty({count}, uint8);
  } catch (const MemoryError&) {
    fail<MemoryError>("there is no memory left for its {} of data; {}", byte_count(count), kRemedy);
  }
}

}  // namespace

void for_each_piece(Range bytes, const Progress& progress,
                    const std::function<void(Index, Range)>& work) {
  const Index pieces = ceil_div(bytes.size(), kPieceBytes);
  for (Index first = 0; first < pieces; first += kPiecesInRound) {
    const Index count = std::min(kPiecesInRound, pieces - first);
    parallel_for(count, [&](Index i) {
      const Index begin = bytes.begin + (first + i) * kPieceBytes;
      work(first + i, {begin, std::min(begin + kPieceBytes, bytes.end)});
    });
    if (progress && pieces > 1)
      progress(std::min((first + count) * kPieceBytes, bytes.size()), bytes.size());
  }
}

Tensor filled_bytes(Index count, const std::function<void(std::byte*)>& fill) {
  Tensor bytes = room_for(count);
  fill(static_cast<std::byte*>(bytes.share(true).data));
  return bytes;
}

Tensor bytes_of(const std::shared_ptr<const OpenedFile>& file, Range range,
                const Request& request) {
  if (request.access == Access::kOpen) return opened_bytes(file, range);
  if (request.access == Access::kMap && range.size() >= kLeastMapped)
    return mapped_bytes(*file, range);
  return filled_bytes(range.size(), [&](std::byte* memory) {
    for_each_piece(range, request.progress, [&](Index number, Range piece) {
      file->read(piece.begin, piece.size(), memory + number * kPieceBytes);
    });
  });
}

void add_files_under(const Tensor& tensor, std::set<FileIdentity>& files) {
  for (const auto& file : files_read_by(tensor)) files.insert(file->identity());
  const Operand operand = Internals::operand("save", tensor);
  const GraphLock lock;
  if (const auto* const mapping = std::get_deleter<Unmap>(operand.source->memory.owner))
    files.insert(mapping->file);
}

}  // namespace plica::io
