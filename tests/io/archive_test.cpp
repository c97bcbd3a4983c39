#include <fmt/core.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <thread>

#include "io/little_endian.h"
#include "support/chains.h"
#include "support/checks.h"
#include "support/folder.h"

namespace plica::testing {
namespace {

using namespace std::string_literals;
using Names = std::vector<std::string>;

std::string safetensors(const std::string& header, const std::string& data = "") {
  return io::little_endian(header.size(), 8) + header + data;
}

std::string entry(const std::string& name, const std::string& type, const std::string& shape,
                  const std::string& offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, type, shape,
                     offsets);
}

class Archives : public InFolder {
 protected:
  Archive from_bytes(const std::string& bytes) const { return load_archive(write("file", bytes)); }
  // The bytes of a small archive with metadata.
  std::string sample(const std::string& name, const SaveOptions& options = {}) const {
    Archive archive{{"a", counting({2, 3}, int16)}, {"b", counting({40}, uint8)}};
    archive.metadata = {{"format", "pt"}};
    save(folder / name, archive, options);
    return read(name);
  }
};

TEST_F(Archives, EveryTypeAndNameRoundTripsInOrderAndAligned) {
  for (const std::string file :
       {"a.npz", "deflated.npz", "a.safetensors", "a.safetensors.index.json"}) {
    const bool is_npz = file.ends_with("npz");
    Archive saved{{"scalar", counting({})},
                  {"none", counting({0})},
                  {"a/\"é\n.npy", counting({3, 0})},
                  {"", counting({1})}};
    saved.metadata = {{"k\n", "\"ü"}, {"", ""}};
    for (const DType dtype : kDTypes) {
      const bool is_opaque =
          dtype == bfloat16 || (kind(dtype) == Kind::Float && itemsize(dtype) == 1);
      if (is_npz ? !is_opaque : dtype != complex128)
        saved.set(std::string(name(dtype)), counting({3, 3}, dtype).transpose());
    }
    saved.set("twin", saved["int8"]);
    save(folder / file, saved, {.compress = file == "deflated.npz"});
    for (const bool opens : {true, false}) {
      const Archive loaded = opens ? open_archive(folder / file) : load_archive(folder / file);
      ASSERT_EQ(loaded.names(), saved.names()) << file;
      EXPECT_EQ(loaded.metadata, saved.metadata);
      EXPECT_EQ(loaded.format(), is_npz ? "npz" : "safetensors");
      EXPECT_EQ(saved.format(), "");
      for (const std::string& each : saved.names()) {
        const Tensor tensor = loaded[each];
        EXPECT_EQ(loaded.member(each).describe().dtype, saved[each].dtype());
        EXPECT_EQ(tensor.shape(), saved[each].shape());
        EXPECT_EQ(values(tensor), values(saved[each])) << file << ' ' << each;
        if (tensor.size() == 0) continue;
        EXPECT_EQ(tensor.is_writable(), !opens);
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.share().data) % itemsize(tensor.dtype()),
                  0);
      }
    }
  }
}

TEST_F(Archives, AnArchiveMayBeEmpty) {
  for (const char* const file : {"a.npz", "a.safetensors"}) {
    save(folder / file, Archive());
    EXPECT_EQ(load_archive(folder / file).size(), 0);
  }
}

TEST_F(Archives, MisalignedSafetensorsLoad) {
  for (const std::string spaces : {"", " ", "  ", " \n\t"}) {
    const Archive archive = from_bytes(safetensors(
        spaces + "{" + entry("x", "F32", "2", "0,8") + "} ", "\0\0\xC0\x3F\0\0\0\xC0"s));
    EXPECT_EQ((archive["x"] * 2).to_vector<double>(), std::vector({3.0, -4.0}));
  }
}

TEST_F(Archives, UnknownTypesAreListedAndCopiedButNotLoaded) {
  const Archive archive =
      from_bytes(safetensors("{" + entry("q", "F4", "2,3", "0,3") + "}", "abc"));
  EXPECT_EQ(archive.member("q").describe().type_name, "F4");
  EXPECT_FAILS(archive["q"], TypeError, "member \"q\": plica cannot compute with the type \"F4\"");
  EXPECT_FAILS(save(folder / "b.npz", archive), TypeError, "npy has no type");
  save(folder / "b.safetensors", archive);
  EXPECT_EQ(load_archive(folder / "b.safetensors").member("q").describe().shape, Shape({2, 3}));
  EXPECT_TRUE(read("b.safetensors").ends_with(" abc"));
}

TEST_F(Archives, SafetensorsNamesTheDamage) {
  const std::string x = entry("x", "U8", "2", "0,2");
  std::string many_axes = "1";
  for (int i = 0; i < kMaxRank; ++i) many_axes += ",1";
  const std::pair<std::string, const char*> cases[] = {
      {safetensors("{" + x + "," + entry("x", "U8", "2", "2,4") + "}", "abcd"), "there twice"},
      {safetensors("{" + x + "," + entry("y", "U8", "2", "1,3") + "}", "abc"), "overlaps"},
      {safetensors("{" + x + "," + entry("y", "U8", "1", "3,4") + "}", "abcd"), "leaves a hole"},
      {safetensors("{" + x + "}", "abc"), "belong to no tensor"},
      {safetensors("{" + entry("x", "I16", "2", "0,2") + "}", "ab"), "its offsets span 2"},
      {safetensors("{" + entry("x", "F4", "2,3", "0,2") + "}", "ab"), "its offsets span 2"},
      {safetensors("{" + entry("x", "F4", "3", "0,2") + "}", "ab"), "no whole number of bytes"},
      {safetensors("{" + entry("x", "F6_E2M3", "4", "0,2") + "}", "ab"), "has 3 bytes"},
      {safetensors("{" + entry("x", "F8_E8M0", "1", "0,2") + "}", "ab"), "its offsets span 2"},
      {safetensors("{" + entry("x", "U8", "-2", "0,2") + "}", "ab"), "bad or repeated shape"},
      {safetensors("{" + entry("x", "U8", "2", "2,0") + "}", "ab"), "in order"},
      {safetensors("{" + entry("x", "U8", many_axes, "0,1") + "}", "a"), "more than 64 axes"},
      {safetensors(R"({"__metadata__":{"a":1}})"), "strings to strings"},
      {safetensors(R"({"x":{"more":)" + std::string(100000, '[')), "more than 32 deep"},
      {safetensors("{" + x + ",}", "ab"), "stops being JSON"},
      {io::little_endian(200'000'000, 8) + "{}", "beyond the limit of 100000000"}};
  for (const auto& each : cases) EXPECT_FAILS(from_bytes(each.first), ValueError, each.second);
  EXPECT_FAILS(
      from_bytes(safetensors("{" + entry("x", "U8", "4294967296,4294967296", "0,0") + "}")),
      OverflowError, "64 bits");
}

TEST_F(Archives, EveryTruncationIsRefusedWithTheFilesName) {
  for (const std::string& whole : {sample("a.npz"), sample("a.safetensors")}) {
    for (std::size_t length = 0; length < whole.size(); ++length) {
      EXPECT_FAILS(from_bytes(whole.substr(0, length)), ValueError, "/file\"") << length;
      if (length >= 16) {
        EXPECT_FAILS(load_archive(folder / "file"), ValueError, "truncated") << length;
      }
    }
  }
}

TEST_F(Archives, NoDamageToAnNpzFileChangesAValueUnnoticed) {
  for (const bool compress : {false, true}) {
    const std::string whole = sample("a.npz", {.compress = compress});
    int refused = 0;
    for (std::size_t at = 0; at < whole.size(); ++at) {
      std::string bytes = whole;
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 8);
      try {
        const Archive archive = from_bytes(bytes);
        EXPECT_EQ(values(archive["a"]), Cells({0, 1, 2, 3, 4, 5})) << at;
        EXPECT_EQ(values(archive["b"]), values(counting({40}))) << at;
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 100);
  }
}

TEST_F(Archives, ADamagedMemberFailsAloneAndIsNotCopiedOn) {
  std::string bytes = sample("a.npz");
  ++bytes[bytes.find("\x10\x11\x12\x13")];
  const Archive archive = from_bytes(bytes);
  EXPECT_EQ(archive["a"].size(), 6);
  EXPECT_FAILS(archive["b"], ValueError, "member \"b\"");
  EXPECT_FAILS(save(folder / "b.npz", archive), ValueError, "CRC");
}

TEST_F(Archives, ShardsHoldWholeTensorsAndMergeAgain) {
  const Archive whole{
      {"a", counting({4})}, {"b", counting({4})}, {"large", counting({20})}, {"c", counting({1})}};
  save(folder / "m.safetensors", whole, {.shard_size = 64});
  EXPECT_EQ(files(), 4);
  EXPECT_EQ(load_archive(folder / "m-00001-of-00003.safetensors").names(), Names({"a", "b"}));
  const std::string index = read("m.safetensors.index.json");
  EXPECT_THAT(index, HasSubstr("\"total_size\": 232"));
  std::string windows = "\xEF\xBB\xBF";
  std::string wide = "\xFF\xFE";
  for (const char c : index) {
    windows += c == '\n' ? "\r\n" : std::string(1, c);
    wide += {c, '\0'};
  }
  for (const std::string& text : {index, windows, wide}) {
    const Archive merged = from_bytes(text);
    EXPECT_EQ(merged.names(), whole.names());
    EXPECT_EQ(values(merged["large"]), values(counting({20})));
  }
}

TEST_F(Archives, ASaveReplacesTheEarlierCheckpointButNotWhatItReads) {
  const std::string single = folder / "m.safetensors";
  const Names shards = {single + ".index.json", folder / "m-00001-of-00002.safetensors",
                        folder / "m-00002-of-00002.safetensors"};
  const Archive two{{"a", ones({4})}, {"b", ones({4})}};
  EXPECT_EQ(save(single, two).written, Names({single}));
  EXPECT_EQ(save(single, two, {.shard_size = 1}).removed, Names({single}));
  EXPECT_EQ(save(single, load_archive(shards[0])).kept, shards);
  EXPECT_EQ(files(), 4);
  const Archive opened{{"a", open_archive(shards[0])["b"] + 1}};
  EXPECT_EQ(save(single, opened).kept, Names({shards[2]}));
  save(single, two, {.shard_size = 1});
  EXPECT_EQ(save(single, Archive{{"a", load_archive(shards[0])["b"]}}).removed, shards);
  EXPECT_EQ(files(), 1);
}

TEST_F(Archives, AnNpzMemberMustHaveOneName) {
  for (const bool compress : {false, true}) {
    std::string bytes = sample("a.npz", {.compress = compress});
    bytes[bytes.find("b.npy")] = 'c';
    const Archive archive = from_bytes(bytes);
    EXPECT_EQ(archive["a"].size(), 6);
    EXPECT_FAILS(archive["b"], ValueError, "\"b.npy\", and the member itself \"c.npy\"");
    EXPECT_FAILS(save(folder / "b.npz", archive), ValueError, "the member itself");
  }
}

TEST_F(Archives, AnNpzMembersNameCannotLeadOutOfTheArchive) {
  for (const char* const name : {"../x", "/x", "a/../../x", "..\\x", "\\x", "C:\\x", "C:/x"}) {
    EXPECT_FAILS(save(folder / "a.npz", Archive{{name, ones({1})}}), ValueError,
                 "out of the archive");
  }
  EXPECT_EQ(files(), 0);
  for (const char* const name : {"a/b", "..", "a..b/c", "w:0"}) {
    save(folder / "a.npz", Archive{{name, ones({1})}});
    EXPECT_EQ(load_archive(folder / "a.npz").names(), Names({name}));
  }
}

TEST_F(Archives, ASaveTellsOfEachTensorThatIsNotFinite) {
  for (const DType dtype : kDTypes) {
    if (kind(dtype) != Kind::Float && kind(dtype) != Kind::Complex) continue;
    for (const double odd : {double{NAN}, -double{INFINITY}}) {
      const Tensor values = full({300, 201}, -448.0).astype(dtype).copy();
      const Archive archive{
          {"fine", values.copy()}, {"odd", values.transpose()}, {"ints", full({9}, -1)}};
      values.set({299, 7}, odd);
      values.set({0, 7}, odd);
      for (const std::string file : {"a.npz", "a.safetensors"}) {
        if (dtype == complex128 && file != "a.npz") continue;
        Names told;
        save(folder / file, archive,
             {.memory = 65536,
              .on_not_finite = [&](const std::string& name) { told.push_back(name); }});
        EXPECT_EQ(told, Names({"odd"})) << name(dtype);
      }
    }
  }
}

TEST_F(Archives, AnIndexStaysInItsFolderAndMustFitItsShards) {
  sample("a.safetensors");
  const auto index = [&](const std::string& name, const std::string& file) {
    return from_bytes(fmt::format(R"({{"weight_map": {{"{}": "{}"}}}})", name, file));
  };
  EXPECT_EQ(index("b", "a.safetensors").names(), Names({"b", "a"}));
  EXPECT_FAILS(index("a", "../a.safetensors"), ValueError, "outside its folder");
  EXPECT_FAILS(index("a", folder / "a.safetensors"), ValueError, "outside its folder");
  EXPECT_FAILS(index("a", "absent"), OSError, "its shard \"absent\"");
  EXPECT_FAILS(index("a", "file"), ValueError, "its shard \"file\"");
  EXPECT_FAILS(index("z", "a.safetensors"), ValueError, "which lacks it");
  EXPECT_FAILS(from_bytes(R"({"n_layer": 12})"), ValueError, "no weight_map");
  save(folder / "b.safetensors", Archive{{"c", ones({1})}, {"b", ones({1})}});
  EXPECT_FAILS(from_bytes(R"({"weight_map": {"a": "a.safetensors", "c": "b.safetensors"}})"),
               ValueError, "two shards hold \"b\"");
}

TEST_F(Archives, StepsWaitUntilAMemberIsLoaded) {
  sample("a.npz", {.compress = true});
  int with_values = 0;
  const Member doubled = load_archive(folder / "a.npz").member("a").then([&](const Tensor& x) {
    with_values += any(x).item<bool>() ? 1 : 0;
    return (x * 2).transpose();
  });
  EXPECT_EQ(doubled.describe().shape, Shape({3, 2}));
  EXPECT_EQ(with_values, 0);
  EXPECT_EQ(values(doubled.load()), Cells({0, 6, 2, 8, 4, 10}));
  EXPECT_EQ(with_values, 1);
}

TEST_F(Archives, ACheckSeesTheValuesOfEachLoadAndSave) {
  sample("a.npz");
  Archive archive = load_archive(folder / "a.npz");
  archive.set("b", archive.member("b").checked(
                       [](const Tensor& x) { throw ValueError(to_string(max(x).item())); }));
  EXPECT_EQ(archive.member("b").describe().shape, Shape({40}));
  EXPECT_FAILS(archive["b"], ValueError, "39");
  EXPECT_FAILS(save(folder / "b.npz", archive), ValueError, "39");
}

TEST_F(Archives, AChangeWhileAMemberIsReadIsAnError) {
  const Archive large{{"x", arange(0, 300000)}};
  for (const std::string file : {"a.npz", "deflated.npz", "a.safetensors"}) {
    const Progress change = [&](Index /*done*/, Index /*total*/) {
      std::ofstream(folder / file, std::ios::app) << 'x';
    };
    const auto renewed = [&] {
      return save(folder / file, large, {.compress = file == "deflated.npz"}).written[0];
    };
    EXPECT_FAILS(load_archive(renewed(), {.progress = change})["x"], OSError, "has changed");
    if (file == "deflated.npz") continue;  // It is unpacked before any of it is written.
    for (const char* const output : {"b.npz", "b.safetensors"}) {
      EXPECT_FAILS(
          save(folder / output, load_archive(renewed()), {.memory = 65536, .progress = change}),
          OSError, "has changed");
    }
  }
  EXPECT_EQ(files(), 3);
}

TEST_F(Archives, ThreadsShareAnArchive) {
  sample("a.npz", {.compress = true});
  const Archive archive = load_archive(folder / "a.npz");
  const auto read_often = [&] {
    for (int i = 0; i < 100; ++i) EXPECT_EQ(sum(archive["b"]).item<int>(), 780);
  };
  const std::jthread other(read_often);
  read_often();
}

TEST_F(Archives, WhatAFormatCannotHoldIsRefusedBeforeAnyWriting) {
  const Archive plain{{"x", zeros({1})}};
  const std::string tensors = folder / "a.safetensors";
  EXPECT_FAILS(save(tensors, Archive{{"x", zeros({1}, complex128)}}), TypeError, "no complex128");
  EXPECT_FAILS(save(tensors, Archive{{"__metadata__", zeros({1})}}), ValueError, "rename");
  EXPECT_FAILS(save(tensors, Archive{{"\xFF", zeros({1})}}), ValueError, "not UTF-8");
  EXPECT_FAILS(save(tensors, plain, {.order = Order::F}), ValueError, "always row-major");
  EXPECT_FAILS(save(tensors, plain, {.compress = true}), ValueError, "only npz");
  EXPECT_FAILS(save(tensors, plain, {.memory = 100}), ValueError, "at least 64.0 KiB");
  EXPECT_FAILS(save(folder / "a.npz", plain, {.shard_size = 1}), ValueError, "only safetensors");
  EXPECT_FAILS(save(folder / "a.npy", plain), ValueError, "need an archive");
  EXPECT_FAILS(save(tensors, zeros({1})), ValueError, "give this one a name");
  EXPECT_EQ(files(), 0);
}

TEST_F(Archives, AKillOrAnExceptionMidwayLeavesTheOldFilesWhole) {
  GTEST_FLAG_SET(death_test_style, "fast");
  const Archive large{{"a", ones({50000})}, {"b", ones({50000})}};
  for (const std::string file : {"a.npz", "a.safetensors", "b.safetensors.index.json"}) {
    const std::string before = sample(file);
    const Index count = files();
    const auto save_until = [&](void (*stop)()) {
      save(folder / file, large, {.memory = 65536, .progress = [=](Index done, Index total) {
                                    if (done > total / 4 * 3) stop();
                                  }});
    };
    EXPECT_THROW(save_until([] { throw std::logic_error("stop"); }), std::logic_error);
    EXPECT_EXIT(save_until([] { std::raise(SIGKILL); }), ::testing::KilledBySignal(SIGKILL), "");
    EXPECT_EQ(read(file), before);
    EXPECT_EQ(load_archive(folder / file)["b"].size(), 40);
    EXPECT_EQ(files(), count);
  }
}

}  // namespace
}  // namespace plica::testing
