#include <gtest/gtest.h>

#include <random>

#include "base/list.hpp"
#include "diagnose/explain.hpp"
#include "host/windows/code_page.hpp"
#include "machine/snapshot/snapshot.hpp"
#include "support.hpp"
#include "transcript/clean.hpp"
#include "transcript/scanner.hpp"
#include "transcript/symptoms.hpp"

namespace gpuready {
namespace {

Strings lines_read(std::string_view bytes, std::mt19937& random) {
  Strings result{""};
  LineReader reader([&](std::string_view piece, bool ends) {
    result.back() += piece;
    if (ends) result.emplace_back();
  });
  while (!bytes.empty()) {
    const auto chunk = bytes.substr(0, 1 + random() % 5000);
    reader.feed(chunk);
    bytes.remove_prefix(chunk.size());
  }
  reader.finish();
  result.pop_back();
  return result;
}

TEST(LineReader, GivesBackTheLinesInAnyChunksAndEitherWidth) {
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    Strings written;
    std::string bytes;
    for (int i = 0; i < 20; ++i) {
      std::string& line = written.emplace_back(30 + random() % (random() % 4 == 0 ? 20000 : 50), ' ');
      for (char& c : line) c = static_cast<char>(' ' + random() % 95);
      const bool wide = random() % 2 == 0;
      for (const char c : line + "\n") bytes += wide ? std::string{c, '\0'} : std::string{c};
    }
    EXPECT_TRUE(lines_read(bytes, random) == written) << round;
  }
}

TEST(Matcher, FindsAWrappedMessageAtEveryPlaceRoundTheEndOfABlock) {
  const std::string filler(62, 'x');
  for (int before = 2070; before < 2090; ++before) {
    Matcher matcher({"no kernel image", "error <N>"});
    std::uint64_t number = 0;
    for (int i = 0; i < before; ++i) matcher.add(filler, ++number);
    for (const char* line : {"so no ker", "nel", "IMAGE: error 8", "04 is another number", "error 804"})
      matcher.add(line, ++number);
    for (int i = 0; i < 30; ++i) matcher.add(filler, ++number);
    matcher.finish();
    ASSERT_EQ(matcher.sightings("no kernel image").size(), 1U);
    EXPECT_EQ(matcher.sightings("no kernel image")[0].quote, (Quote{before + 1ULL, "so no ker nel IMAGE: error 8"}));
    ASSERT_EQ(matcher.sightings("error <N>").size(), 2U);
    EXPECT_EQ(matcher.sightings("error <N>")[1].value, "804");
  }
}

TEST(Clean, KeepsWindowsPathsAndBracketsThatAreNoPrefix) {
  std::string out;
  unescape(R"(File "C:\new\nvidia\x.dll")", out);
  EXPECT_EQ(out, R"(File "C:\new\nvidia\x.dll")");
  unescape(R"({"log":"a\nb \u001b[31mc"})", out);
  EXPECT_EQ(out, "{\"log\":\"a\nb c\"}");
  EXPECT_EQ(without_prefixes("> [  12.5] NVRM: [pip3] torch"), "[pip3] torch");
  EXPECT_EQ(without_prefixes("01:00.0 VGA"), "01:00.0 VGA");
}

TEST(CodePage, GoesBothWays) {
  EXPECT_EQ(from_code_page(932, "\x8E\x52\x93\x63"), "山田");
  EXPECT_EQ(to_code_page(936, "页面"), "\xD2\xB3\xC3\xE6");
}

TEST(Scanner, AnyJumbleOfKnownWordsAndBytesGetsAnAnswer) {
  const Strings pieces{"NVIDIA-SMI ",
                       "Driver Version: ",
                       "535.1",
                       "99999999999999999999",
                       "| 0 ",
                       "Tesla ",
                       "...",
                       " | ",
                       "\n",
                       "00000000:01:00.0",
                       "PyTorch version: ",
                       "torch==",
                       "nvidia/",
                       ": added",
                       "\x1b[",
                       "\xFF\xFE",
                       "\xE2\x94",
                       "\\",
                       "\"",
                       "CUDA error ",
                       "Unsupported gpu architecture 'compute_",
                       "GPU 0: ",
                       std::string(1, '\0'),
                       "* ",
                       "OS: Ubuntu"};
  std::mt19937 random(2);
  for (int round = 0; round < 5; ++round) {
    Scanner scanner(tables());
    for (int i = 0; i < 20000; ++i) scanner.feed(pieces[random() % pieces.size()]);
    scanner.feed("\n\n\nnow in plain text, and long enough to show it: Torch not compiled with CUDA enabled\n");
    const Transcript transcript = scanner.finish();
    const Findings findings = explain(Situation(tables(), transcript.machine), transcript.symptoms, true).findings;
    EXPECT_TRUE(any_of(findings, [](const Finding& finding) { return finding.id == "framework.cpu-build"; }));
    const std::string json = write_snapshot({.machine = transcript.machine});
    EXPECT_EQ(write_snapshot(find_snapshot(json).value()), json);
  }
}

TEST(CauseTable, NamesOnlyCausesAndMarksThatExist) {
  const CauseTable& table = tables().causes();
  std::vector<Sign> signs = table.signs;
  for (const auto& error : table.errors) signs.push_back(error.sign);
  for (const auto& sign : signs) {
    for (const auto& id : sign.causes)
      EXPECT_TRUE(any_of(table.all, [&](const Cause& cause) { return wildcard_match(id, cause.id); })) << id;
    for (const auto& condition : sign.when.empty() ? sign.unless : sign.when)
      EXPECT_TRUE(!condition.starts_with('@') || table.marks.contains(condition.substr(1))) << condition;
  }
}

// One that has none would be tried on every block of every log.
TEST(CauseTable, EveryPatternHasALiteralPartToFilterBy) {
  const Strings patterns = all_patterns(tables().causes());
  Strings expressions;
  for (const auto& pattern : patterns) expressions.push_back(squeezed_pattern(pattern));
  for (const int index : PatternSet(expressions).candidates("")) ADD_FAILURE() << patterns[index];
}

}  // namespace
}  // namespace gpuready
