#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "support/chains.h"
#include "support/checks.h"
#include "support/folder.h"

namespace plica::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size() % 256);
  length[1] = static_cast<char>(header.size() / 256);
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& type, const std::string& shape,
                   const char* fortran = "False") {
  return "{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + shape + "}\n";
}

class Npy : public InFolder {
 protected:
  Tensor load_bytes(const std::string& bytes, const LoadOptions& options = {}) const {
    return load(write("array.npy", bytes), options);
  }

  const fs::path path = folder / "array.npy";
};

TEST_F(Npy, EveryTypeRoundTripsInBothOrders) {
  for (const DType dtype : kDTypes) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{2, 3, 2}}) {
      for (const Order order : {Order::C, Order::F}) {
        const Tensor saved = counting(shape, dtype);
        save(path, saved, {.order = order});
        const Tensor loaded = load(path, {.dtype = dtype});
        EXPECT_EQ(loaded.dtype(), dtype);
        EXPECT_EQ(loaded.shape(), shape);
        EXPECT_EQ(loaded.strides(), contiguous_strides(shape, order));
        EXPECT_EQ(values(loaded), values(saved));
      }
    }
  }
}

TEST_F(Npy, ReadsWhatOtherWritersWrite) {
  EXPECT_EQ(values(load_bytes(npy(header("'|u1'", "(2, 3)", "True"), "\1\4\2\5\3\6"))),
            Cells({1, 2, 3, 4, 5, 6}));
  for (const char version : {'\2', '\3'}) {
    EXPECT_EQ(values(load_bytes(npy(header("'i1'", "(3,)"), "\1\2\3 and more", version))),
              Cells({1, 2, 3}));
  }
  const std::string loose =
      "{ \"shape\":(1L,2L,) ,u'fortran_order' : False,\n\"descr\":\"=u1\",}  ";
  EXPECT_EQ(values(load_bytes(npy(loose, "\7\6"))), Cells({7, 6}));
}

TEST_F(Npy, ConvertsBigEndianDataAndOddBools) {
  for (const bool opens : {true, false}) {
    const auto from = [&](const std::string& bytes) {
      return opens ? open(write("array.npy", bytes)) : load_bytes(bytes);
    };
    const Tensor ints = from(npy(header("'>i4'", "(3,)"), "\0\0\0\1\0\0\1\0\xFF\xFF\xFF\xFE"s));
    EXPECT_EQ(values(ints), Cells({1, 256, -2}));
    EXPECT_EQ(ints.data<int>()[1], 256);
    EXPECT_EQ(ints.is_writable(), !opens);
    const Tensor pair = from(npy(header("'>c8'", "()"), "\x3F\xC0\0\0\xC0\0\0\0"s));
    EXPECT_EQ(pair.item<std::complex<float>>(), std::complex<float>(1.5, -2));
    const Tensor bools = from(npy(header("'|b1'", "(3,)"), "\0\2\xFF"s));
    EXPECT_EQ(values(bools.bitcast(uint8)), Cells({0, 1, 1}));
  }
}

TEST_F(Npy, ReadsUnalignedData) {
  for (const char* spaces : {"", " ", "  ", "   "}) {
    const Tensor floats =
        load_bytes(npy(header("'<f4'", "(2,)") + spaces, "\0\0\xC0\x3F\0\0\0\xC0"s));
    EXPECT_EQ(floats.to_vector<double>(), std::vector({1.5, -2.0}));
    EXPECT_EQ(floats.at<float>({0}), 1.5);
  }
}

TEST_F(Npy, OpaqueTypesLoadOnlyByName) {
  save(path, ones({2}, bfloat16));
  EXPECT_FAILS(load(path), TypeError, "bfloat16; name the dtype");
  EXPECT_FAILS(load(path, {.dtype = float16}), TypeError, "holds V2, not float16");
}

TEST_F(Npy, RefusesOtherTypesByName) {
  const std::pair<const char*, const char*> cases[] = {
      {"'|O'", "object"},       {"[('a', '<i4')]", "structured"}, {"'<U3'", "string"},
      {"'<M8[s]'", "datetime"}, {"'<f16'", "long double"},        {"''", "unknown"}};
  for (const auto& each : cases) {
    EXPECT_FAILS(load_bytes(npy(header(each.first, "(0,)"), "")), TypeError, each.second);
  }
}

TEST_F(Npy, SaysWhatAForeignFileIs) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "run `git lfs pull`"},
      {"\n<!DOCTYPE html><title>404</title>", "HTML page"},
      {"\x80\x04\x95", "pickle"},
      {"\2\0\0\0\0\0\0\0{}"s, "use load_archive"},
      {"// by hand\n{\"weight_map\": {}}", "before its JSON"},
      {"1,2,3", "not npy, npz, safetensors"}};
  for (const auto& each : cases) EXPECT_FAILS(load_bytes(each.first), ValueError, each.second);
  EXPECT_FAILS(load(folder / "absent\n.npy"), OSError,
               "absent\\n.npy\": cannot open it: No such file");
  EXPECT_FAILS(load(folder), OSError, "Is a directory");
}

TEST_F(Npy, PassesThroughAPipe) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  const Tensor sent = counting({300, 200}).transpose();
  const std::jthread writer([&] { save(path, sent, {.memory = 65536}); });
  EXPECT_EQ(values(load(path)), values(sent));
}

TEST_F(Npy, RawDataNeedsATypeAndAShape) {
  const std::string bytes = "x\1\0\2\0\3\0\4\0"s;
  EXPECT_EQ(values(load_bytes(bytes, {.dtype = int16, .shape = Shape{3}, .offset = 1})),
            Cells({1, 2, 3}));
  EXPECT_EQ(load(path, {.dtype = int16, .shape = Shape{-1, 2}, .offset = 1}).shape(),
            Shape({2, 2}));
  EXPECT_FAILS(load(path, {.dtype = int16, .shape = Shape{-1}}), ValueError, "no whole number");
  EXPECT_FAILS(load(path, {.dtype = int16, .shape = Shape{5}}), ValueError,
               "needs 10 bytes, but 9");
  EXPECT_FAILS(load(path, {.dtype = int8, .shape = Shape{0}, .offset = 10}), ValueError,
               "truncated");
  EXPECT_FAILS(load(path, {.shape = Shape{1}}), ValueError, "needs a dtype");
  EXPECT_FAILS(load(path, {.offset = 1}), ValueError, "needs a shape");
}

TEST_F(Npy, NamesTheDamage) {
  const std::string whole = npy(header("'<i2'", "(2,)"), "abcd");
  for (std::size_t length = 1; length < whole.size(); ++length) {
    EXPECT_FAILS(load_bytes(whole.substr(0, length)), ValueError, "truncated") << length;
  }
  EXPECT_FAILS(load_bytes(npy(header("'u1'", "(1,)"), "a", 4)), ValueError, "version is 4.0");
  EXPECT_FAILS(load_bytes(npy(header("'u1'", "(-1,)"), "")), ValueError, "expected a size");
  EXPECT_FAILS(load_bytes(npy(header("'u1'", "(4294967296, 4294967296)"), "")), OverflowError,
               "64 bits");
  EXPECT_FAILS(load_bytes(npy(header("'u1'", "(1000000000000,)"), "")), ValueError, "truncated");
  EXPECT_FAILS(load_bytes(npy("{'descr': 'u1'}", "")), ValueError, "needs the keys");
  EXPECT_FAILS(load_bytes(npy(header("'u1', 'descr': 'i1'", "()"), "a")), ValueError, "repeated");
}

TEST_F(Npy, RandomDamageGivesATensorOrAnError) {
  int refused = 0;
  for (int seed = 0; seed < seeds(2000); ++seed) {
    Random random(seed);
    std::string bytes = npy(header("'>i2'", "(2, 3)"), "twelve bytes");
    for (Index edits = random.between(1, 3); edits > 0; --edits) {
      bytes.replace(random.between(6, std::ssize(bytes) - 1), random.between(0, 1),
                    random.between(0, 1), random.pick("0129,()'{}: \0\xFFLu-"s));
    }
    try {
      const Tensor loaded = load_bytes(bytes).copy();
      EXPECT_LE(loaded.size() * itemsize(loaded.dtype()), std::ssize(bytes)) << "seed " << seed;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST_F(Npy, OpenedTensorsAreReadOnlyAndLoadedOnesOutliveTheFile) {
  save(path, counting({3}));
  EXPECT_FAILS(open(path).assign(0), ValueError, "read-only");
  const Tensor copy = load(path);
  fs::resize_file(path, 0);
  copy.set({0}, 5);
  EXPECT_EQ(values(copy), Cells({5, 1, 2}));
}

TEST_F(Npy, SavesOverTheFileThatItReads) {
  save(path, counting({3}));
  const Tensor opened = open(path);
  const Tensor pending = opened.roll({1});
  save(path, pending);
  EXPECT_EQ(values(load(path)), Cells({2, 0, 1}));
  EXPECT_EQ(values(opened), Cells({0, 1, 2}));
  EXPECT_TRUE(pending.is_pending());
  EXPECT_EQ(files(), 1);
}

TEST_F(Npy, SavingKeepsLinksAndPermissions) {
  save(path, counting({3}));
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("array.npy", folder / "link.npy");
  save(folder / "link.npy", counting({2}));
  EXPECT_TRUE(fs::is_symlink(folder / "link.npy"));
  EXPECT_EQ(load(path).size(), 2);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Npy, SavingKeepsTheOwnerTheGroupAndExtendedAttributes) {
  save(path, counting({3}));
  if (chown(path.c_str(), 1234, 5678) != 0 || setxattr(path.c_str(), "user.a", "x\0y", 3, 0) != 0 ||
      setxattr(path.c_str(), "user.empty", "", 0, 0) != 0)
    GTEST_SKIP() << "this process cannot give a file away, or give it attributes";
  save(path, counting({2}));
  struct stat status{};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, 1234);
  EXPECT_EQ(status.st_gid, 5678);
  std::string value(3, ' ');
  EXPECT_EQ(getxattr(path.c_str(), "user.a", value.data(), value.size()), 3);
  EXPECT_EQ(value, "x\0y"s);
  EXPECT_EQ(getxattr(path.c_str(), "user.empty", nullptr, 0), 0);
}

TEST_F(Npy, AGroupThatCannotBeKeptPassesOnNoRights) {
  save(path, counting({3}));
  if (chown(path.c_str(), 1234, 5678) != 0) GTEST_SKIP() << "this process cannot give a file away";
  fs::permissions(path, fs::perms{0664});
  fs::permissions(folder, fs::perms::all);
  GTEST_FLAG_SET(death_test_style, "fast");
  const auto save_as_its_owner = [&] {
    if (setgroups(0, nullptr) == 0 && setgid(1234) == 0 && setuid(1234) == 0)
      save(path, counting({2}));
    _exit(0);
  };
  EXPECT_EXIT(save_as_its_owner(), ::testing::ExitedWithCode(0), "");
  EXPECT_EQ(load(path).size(), 2);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms{0644});
}

TEST_F(Npy, TheEndingOfAnotherFormatIsRefused) {
  for (const char* const name :
       {"x.mat", "x.MAT", "x.nii.gz", "x.npy.gz", "x.ome.tif", "x.nc", "x.7z", "x.pkl", "x.parquet",
        "x.safetensor", "x.NPZ", "x.npz.index.json"}) {
    EXPECT_FAILS(save(folder / name, ones({1})), ValueError, "in .npy, .npz, .safetensors");
    EXPECT_FAILS(save(folder / name, Archive()), ValueError, "in .npy, .npz, .safetensors");
  }
  EXPECT_EQ(files(), 0);
  for (const char* const name : {"x", "x.NPY", "x.npy.tmp", "step_0.5", "x.v2", "tmp.k3Xb9QzLwe"}) {
    save(folder / name, ones({1}));
    EXPECT_EQ(load(folder / name).size(), 1);
  }
}

TEST_F(Npy, AFailedSaveLeavesTheOldFileWhole) {
  save(path, counting({3}));
  EXPECT_FAILS(save(path, zeros({1}).expand({Index{1} << 50})), OSError,
               "array.npy\": it needs 8.0 PiB");
  EXPECT_FAILS(save(folder / "absent" / "a.npy", zeros({1})), OSError, "No such file");

  // The limit on file sizes kills the process in the middle of writing.
  GTEST_FLAG_SET(death_test_style, "fast");
  const auto save_too_much = [&] {
    const rlimit limit{4096, 4096};
    setrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_CORE, &limit);
    std::signal(SIGXFSZ, SIG_DFL);
    save(path, zeros({10000}));
  };
  EXPECT_EXIT(save_too_much(), ::testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(values(load(path)), Cells({0, 1, 2}));
}

}  // namespace
}  // namespace plica::testing
