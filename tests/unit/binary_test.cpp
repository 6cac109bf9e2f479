#include <gtest/gtest.h>

#include <random>

#include "base/error.hpp"
#include "base/list.hpp"
#include "binary/ld_cache.hpp"
#include "binary/object.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"

namespace gpuready::binary_test {

std::string sample(const std::string& name) {
  return FileSystem(Environment(), TEST_DATA).read_bytes("/" + name, 1U << 20U).value();
}

Object read(const std::string& bytes) { return read_object(MemorySource(bytes)).value(); }

std::string little(std::uint64_t value, std::size_t width) {
  std::string bytes;
  for (std::size_t i = 0; i < width; ++i) bytes.push_back(static_cast<char>(value >> (8 * i)));
  return bytes;
}

/// libx.so for i386 and then for x86-64.
std::string small_cache() {
  std::string cache = "glibc-ld.so.cache1.1" + little(2, 4) + std::string(24, '\0');
  cache += little(0x0003, 4) + little(100, 4) + little(96, 4) + std::string(12, '\0');
  cache += little(0x0303, 4) + little(100, 4) + little(108, 4) + std::string(12, '\0');
  return cache + std::string("/32/libx.so\0/64/libx.so\0", 24);
}

/// Damages `bytes` in many ways. `parse` may refuse with an Error, and must neither crash nor throw anything else.
template <typename Parse>
int refusals(const std::string& bytes, Parse parse) {
  std::mt19937 random(4);
  int refused = 0;
  for (int i = 0; i < 1500; ++i) {
    std::string damaged = bytes;
    for (unsigned n = random() % 8; n > 0; --n) {
      damaged[random() % std::min<std::size_t>(damaged.size(), i % 2 == 0 ? 1024 : damaged.size())] =
          static_cast<char>(random() % 3 == 0 ? 255 : random());
    }
    if (i % 5 == 0) damaged.resize(random() % damaged.size());
    try {
      parse(damaged);
    } catch (const Error&) {
      ++refused;
    }
  }
  return refused;
}

TEST(Object, ReadsRealNvccOutput) {
  const DeviceCode code = read(sample("cuda13.fatbin")).code;
  EXPECT_EQ(code.str(), "sm_75 sm_90a sm_100f compute_90a");
  EXPECT_EQ(code.toolkit, (Version{13, 0}));
  EXPECT_EQ(code.entries.back().ptx_version, (Version{9, 0}));
  EXPECT_EQ(read(sample("cuda12-sm_90a.cubin")).code.str(), "sm_90a");
  EXPECT_EQ(read(sample("cuda13-sm_120f.cubin")).code.str(), "sm_120f");
}

TEST(Object, ReadsThisVeryProgram) {
  const Object self = read_object(*FileSystem().open(own_program())).value();
  EXPECT_TRUE(self.code.empty());
  EXPECT_TRUE(on_windows ? has(self.dll_imports.value(), "KERNEL32.dll")
                         : has(self.linkage.value().needed, "libc.so.6"));
}

TEST(Object, PtxIsKnownByItsOpening) {
  EXPECT_EQ(read("/* .target sm_10 */ .version 6.5 // x\n.target texmode_independent, sm_30\n").code.str(),
            "compute_30");
  EXPECT_FALSE(read_object(MemorySource("Notes on .version 8.0 and .target sm_80")));
  EXPECT_THROW(read(".version 8.0\n.address_size 64\n"), Error);
}

TEST(Object, DamageIsRefusedAndNeverFatal) {
  const auto parse = [](const std::string& bytes) { static_cast<void>(read_object(MemorySource(bytes))); };
  for (const char* name :
       {"cuda12.fatbin", "cuda13.fatbin", "cuda12-sm_90a.cubin", "cuda13-sm_120f.cubin", "cuda13.ptx"}) {
    EXPECT_GT(refusals(sample(name), parse), 0) << name;
  }
  // An ELF program on Linux, and a PE one on Windows.
  const std::string child = FileSystem().read_bytes(TEST_CHILD, ByteSource::largest_read).value();
  if (child.size() < (4U << 20U)) {
    EXPECT_GT(refusals(child, parse), 0);
  }
}

TEST(LdCache, PicksTheEntryForTheProcessor) {
  const LdCache cache(small_cache());
  EXPECT_EQ(cache.find("libx.so", {.machine = ElfHeader::x86_64}, {}), Strings{"/64/libx.so"});
  EXPECT_EQ(cache.find("libx.so", {.wide = false, .machine = ElfHeader::x86}, {}), Strings{"/32/libx.so"});
  EXPECT_TRUE(cache.find("libx.so", {.machine = ElfHeader::aarch64}, {}).empty());
  EXPECT_GT(refusals(small_cache(), [](const std::string& bytes) { static_cast<void>(LdCache(bytes)); }), 0);
}

}  // namespace gpuready::binary_test
