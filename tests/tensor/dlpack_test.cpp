#include <dlpack/dlpack.h>
#include <plica/dlpack.h>

#include <array>

#include "support/checks.h"

namespace plica::testing {
namespace {

constexpr std::uint64_t kReadOnly = DLPACK_FLAG_BITMASK_READ_ONLY;
constexpr std::uint64_t kIsCopied = DLPACK_FLAG_BITMASK_IS_COPIED;

struct Producer {
  DLManagedTensor* offer() {
    managed = {{numbers.data(), {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.data(), strides.data(), 4},
               this,
               [](DLManagedTensor* self) { ++static_cast<Producer*>(self->manager_ctx)->deleted; }};
    return &managed;
  }

  std::array<int, 7> numbers = {0, 1, 2, 3, 4, 5, 6};
  std::array<Index, 2> shape = {3, 2};
  std::array<Index, 2> strides = {1, 3};
  DLManagedTensor managed{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  int deleted = 0;
};

TEST(DLPack, ATensorSharesTheMemoryUntilItsLastViewHasGone) {
  Producer producer;
  Tensor tensor = from_dlpack(producer.offer());
  tensor.set({0, 1}, 9);
  EXPECT_EQ(producer.numbers[4], 9);
  tensor = tensor.reshape({6});
  EXPECT_EQ(producer.deleted, 0);
  EXPECT_EQ(values(tensor), Cells({1, 9, 2, 5, 3, 6}));
  tensor = Tensor();
  EXPECT_EQ(producer.deleted, 1);
}

TEST(DLPack, ARefusedArrayIsDeletedToo) {
  Producer producer;
  producer.offer()->dl_tensor.dtype.lanes = 4;
  EXPECT_FAILS(from_dlpack(&producer.managed), TypeError, "4 lanes");
  producer.offer()->dl_tensor.device.device_type = kDLVulkan;
  EXPECT_FAILS(from_dlpack(&producer.managed), ValueError, "device type 7");
  producer.offer()->dl_tensor.ndim = -1;
  EXPECT_FAILS(from_dlpack(&producer.managed), ValueError, "-1 axes");
  producer.offer()->dl_tensor.data = nullptr;
  EXPECT_FAILS(from_dlpack(&producer.managed), ValueError, "null");
  EXPECT_EQ(producer.deleted, 4);
  EXPECT_FAILS(from_dlpack(static_cast<DLManagedTensor*>(nullptr)), ValueError, "null");
}

TEST(DLPack, AnExportSaysWhetherItIsWritableAndACopy) {
  const auto flags = [](const Tensor& tensor, bool for_writing) {
    DLManagedTensorVersioned* const managed = to_dlpack(tensor, for_writing);
    const std::uint64_t said = managed->flags;
    EXPECT_EQ(values(from_dlpack(managed)), values(tensor));
    return said;
  };
  const Tensor turned = counting({2, 3}).transpose();
  EXPECT_EQ(flags(turned, true), 0U);
  EXPECT_EQ(flags(turned, false), kReadOnly);
  EXPECT_EQ(flags(turned.reshape({6}), true), kReadOnly | kIsCopied);
  EXPECT_EQ(flags(turned.to("opencl"), true), kReadOnly | kIsCopied);
  EXPECT_EQ(flags(turned.flip({0}), true), kReadOnly | kIsCopied);
  EXPECT_EQ(from_dlpack(to_dlpack(turned.flip({0}))).strides(), Strides({2, 1}));
  EXPECT_EQ(flags(turned.flip({0}).shrink({{0, 1}, {0, 2}}), true), 0U);
  const std::vector<Index> constant = {1, 2};
  EXPECT_EQ(flags(asarray(constant), false), kReadOnly);
  EXPECT_EQ(flags(asarray(constant), true), kReadOnly | kIsCopied);
  from_dlpack(to_dlpack(turned, true)).assign(7);
  EXPECT_EQ(values(turned), Cells(6, 7));
}

}  // namespace
}  // namespace plica::testing
