#include <gtest/gtest.h>

#include <random>

#include "base/bytes.hpp"
#include "base/device_code.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/requirement.hpp"

namespace gpuready::base_test {

Version version(std::string_view text) { return Version::parse(text).value(); }

std::string random_text(std::mt19937& random, std::string_view alphabet, std::size_t longest) {
  std::string text(random() % (longest + 1), ' ');
  for (char& c : text) c = alphabet.empty() ? static_cast<char>(random()) : alphabet[random() % alphabet.size()];
  return text;
}

TEST(Version, ComparesByNumberAndKeepsItsSpelling) {
  EXPECT_LT(version("535.54.03"), version("535.104.05"));
  EXPECT_EQ(version("12"), version("12.0.0"));
  EXPECT_EQ(version("535.54.03").str(), "535.54.03");
  EXPECT_EQ(Version::parse_prefix("2.6.0+cu124").value().str(), "2.6.0");
  EXPECT_EQ(Version::parse_prefix("12.x").value().str(), "12");
  for (const char* bad : {"", "x", "1.", ".1", "1..2", "99999999999", "-1"}) EXPECT_FALSE(Version::parse(bad)) << bad;
}

TEST(Version, ABranchAloneReachesAnyFloorInIt) {
  EXPECT_TRUE(version("525").reaches(version("525.60.13")));
  EXPECT_FALSE(version("525.53").reaches(version("525.60.13")));
  EXPECT_FALSE(version("520").reaches(version("525.60.13")));
}

TEST(Version, WhateverParsesReadsBackTheSame) {
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    const std::string text = random_text(random, "0129..x", 12);
    const auto parsed = Version::parse_prefix(text);
    if (!parsed) continue;
    EXPECT_TRUE(text.starts_with(parsed->str()));
    EXPECT_EQ(Version::parse(parsed->str()), parsed);
    EXPECT_LE(parsed->first(1), *parsed);
  }
}

TEST(Requirement, ReadsOldAndNewSpellings) {
  const auto old_style = Requirement::parse(" Torch_X (>=2.1, <3) ; extra == 'a'").value();
  EXPECT_EQ(old_style.name + old_style.specifiers + old_style.marker, "torch-x>=2.1,<3extra == 'a'");
  EXPECT_EQ(Requirement::parse("cuda-toolkit[cudart,nvrtc]==13.2.2").value().lowest(), version("13.2.2"));
  EXPECT_EQ(Requirement::parse("a<13.0,>=12.5").value().lowest(), version("12.5"));
  EXPECT_EQ(Requirement::parse("a @ file:///a-1.whl").value().specifiers, "");
}

TEST(Requirement, FollowsPep440) {
  for (const char* met : {"", "==2.6.1", "==2.6.*", "==2.6.1+cu124", "~=2.6.0", "~=2.1", "!=2.5.*", ">2.6,<=2.6.1"}) {
    EXPECT_TRUE(satisfies(version("2.6.1"), met)) << met;
  }
  for (const char* unmet : {"==2.6", "~=2.5.0", "~=1.9", "!=2.6.*", "<2.6.1", ">=2,<2.6"}) {
    EXPECT_FALSE(satisfies(version("2.6.1"), unmet)) << unmet;
  }
}

TEST(Encoding, OrdinaryFilesDecodeAlike) {
  using namespace std::string_literals;
  for (const auto& bytes :
       {"a=山\n"s, "\xEF\xBB\xBF\x61=山\r\n"s, "\xFF\xFE\x61\0=\0\x71\x5C\r\0\n\0"s, "\xFE\xFF\0a\0=\x5C\x71\0\n"s}) {
    EXPECT_EQ(decode_text(bytes), "a=山\n");
  }
  EXPECT_EQ(decode_text("\xFF\xFE\x3D\xD8\x00\xDE"s), "😀");
}

TEST(Encoding, OnlyAMarkOrTheCallerSelectsIt) {
  using namespace std::string_literals;
  EXPECT_EQ(decode_text("a\0b\0"s), "a\0b\0"s);
  EXPECT_EQ(decode_text("a\0b\0"s, encoding::utf16le), "ab");
  EXPECT_EQ(decode_text("\xEF\xBB\xBFxy", encoding::utf16le), "xy");
  EXPECT_EQ(decode_text("\xFF\xFE\x3D\xD8x\0"s), "\uFFFDx");
  EXPECT_EQ(decode_text("\xE9"), "\xE9");
}

TEST(Encoding, NoUtf16CharacterIsSplitBetweenPieces) {
  using namespace std::string_literals;
  for (const auto& bytes : {"\xFF\xFE\xE9\0\x3D\xD8\x00\xDE\x71\x5C"s, "\xFE\xFF\0\xE9\xD8\x3D\xDE\x00\x5C\x71"s}) {
    TextDecoder decoder;
    Strings pieces;
    for (const char c : bytes) pieces.push_back(decoder.feed({&c, 1}));
    EXPECT_TRUE(all_of(pieces, is_utf8));
    EXPECT_EQ(join(pieces, "") + decoder.finish(), "é😀山");
  }
}

TEST(Encoding, CodePagesGoBothWays) {
  EXPECT_EQ(convert_encoding("\x8E\x52\x93\x63", "CP932"), "山田");
  EXPECT_EQ(convert_encoding("页面", encoding::utf8, "CP936"), "\xD2\xB3\xC3\xE6");
  EXPECT_EQ(convert_encoding("as it is", "CP99999"), "as it is");
}

TEST(Encoding, NoControlCharacterIsEverPrintable) {
  EXPECT_EQ(printable("山\x1b[2J\xC2\x9B\xFF"), "山\\x1b[2J\\xc2\\x9b\\xff");
  std::mt19937 random(2);
  for (int i = 0; i < 3000; ++i) {
    const std::string bytes = random_text(random, "", 16);
    for (const auto& shown : {printable(bytes), shell_quote(bytes), printable(decode_text(bytes))}) {
      EXPECT_FALSE(any_of(shown, [](unsigned char c) { return c < 0x20 || c == 0x7F; }));
      EXPECT_EQ(printable(shown), shown);
    }
  }
}

TEST(Text, FieldsAndWildcards) {
  EXPECT_EQ(field("VERSION_ID_X=1\n VERSION_ID = \"24.04\"\n", "VERSION_ID", '='), "24.04");
  EXPECT_TRUE(wildcard_match("jax-cuda*-p*", "jax-cuda12-pjrt"));
  EXPECT_FALSE(wildcard_match("ab*ba", "aba"));
  EXPECT_EQ(parse_number("0x10de\n", 16), 0x10DE);
  EXPECT_FALSE(parse_number("12x"));
}

TEST(Path, IsTakenApartWithoutTheDisk) {
  EXPECT_EQ(normal_path("/../a/./b//../c/"), "/a/c");
  EXPECT_EQ(normal_path("C:/a/../.."), "C:/");
  EXPECT_EQ(normal_path("../a/.."), "..");
  EXPECT_EQ(parent_path("/a") + parent_path("/") + parent_path("C:/a/"), "//C:/");
  EXPECT_TRUE(is_within("/usr/lib/wsl/lib", "/usr/lib/wsl"));
  EXPECT_FALSE(is_within("/usr/lib64", "/usr/lib"));
}

TEST(Bytes, NoReadLeavesItsSource) {
  const MemorySource source("0123456789");
  EXPECT_EQ(Slice(source, 2, 4).read_some(1, 99), "345");
  EXPECT_THROW(static_cast<void>(source.read(8, 3)), Error);
  EXPECT_THROW(static_cast<void>(source.read(2, ~0ULL)), Error);
  EXPECT_THROW(static_cast<void>(Slice(source, ~0ULL, 2)), Error);
  EXPECT_THROW(static_cast<void>(source.read_string(0)), Error);
}

TEST(Bytes, FindAndReadAgreeWithTheStandardLibraryAcrossBlocks) {
  std::mt19937 random(3);
  for (int i = 0; i < 200; ++i) {
    const std::string text = random_text(random, "ab", 20000);
    const std::string needle = "a" + random_text(random, "ab", 14);
    const std::size_t from = random() % 300;
    const BufferedSource source(std::make_unique<MemorySource>(text));
    EXPECT_EQ(source.find(needle, from).value_or(std::string::npos), text.find(needle, from));
    for (std::size_t at = 0; at < text.size(); at += random() % 400)
      ASSERT_EQ(source.read_some(at, from), text.substr(at, from));
  }
}

TEST(Target, ReadsBackAndSortsByNumber) {
  DeviceCode code;
  for (const char* name : {"compute_90a", "sm_100f", "sm_90a", "sm_90", "sm_90"})
    code.add({Target::parse(name).value()});
  EXPECT_EQ(code.str(), "sm_90 sm_90a sm_100f compute_90a");
  for (const char* bad : {"sm_", "sm_9", "sm_9000", "lto_80", "sm_80x"}) EXPECT_FALSE(Target::parse(bad)) << bad;
}

}  // namespace gpuready::base_test
