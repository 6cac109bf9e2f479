#include <gmock/gmock.h>

#include <random>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/pattern.hpp"
#include "compile/build.hpp"
#include "compile/inputs.hpp"
#include "profile/names.hpp"
#include "profile/numbers.hpp"
#include "profile/readers/csv.hpp"
#include "profile/readers/readers.hpp"
#include "support.hpp"

namespace gpuready::profile_test {

std::string grouped(std::uint64_t number, const std::string& mark) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, mark);
  return digits;
}

std::string random_text(std::mt19937& random, const Strings& pieces, unsigned most) {
  std::string text;
  for (auto count = random() % most; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

TEST(Numbers, EveryLocaleReadsBack) {
  const std::vector<std::pair<std::string, std::string>> locales{{"", "."},       {",", "."},      {".", ","},
                                                                 {"\u202F", ","}, {"\u00A0", ","}, {"'", "."}};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    const std::uint64_t whole = random() >> (random() % 32);
    const auto cents = random() % 100;
    const auto& [group, point] = locales[round % locales.size()];
    ASSERT_EQ(parse_grouped(grouped(whole, group)), static_cast<double>(whole));
    ASSERT_EQ(parse_grouped(strf("{}{}{:02}", grouped(whole, group), point, cents)),
              std::stod(strf("{}.{:02}", whole, cents)));
  }
  EXPECT_EQ(parse_grouped("336.704000"), 336.704);
  EXPECT_EQ(parse_grouped("0.125"), 0.125);
  for (const char* text : {"", "n/a", "nan", "1.2.3", "12 threads"})
    EXPECT_EQ(parse_grouped(text), std::nullopt) << text;
}

TEST(Numbers, NoDigitIsLost) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 5000; ++round) {
    const auto time = static_cast<std::int64_t>(random() % 2'000'000'000'000'000'000);
    ASSERT_EQ(parse_scaled(strf("{}.{:03}", time / 1000, time % 1000), 3), time);
  }
  EXPECT_EQ(parse_scaled("1.5e-3", 6), 1500);
  EXPECT_EQ(parse_scaled("1e30", 0), std::nullopt);
  EXPECT_EQ(parse_time("1,5 ms", "s"), 1'500'000);
  EXPECT_EQ(parse_time("3 days", "s"), std::nullopt);
}

TEST(Csv, QuotedFieldsReadBack) {
  const auto quoted = [](const std::string& text) { return '"' + replace_all(text, "\"", "\"\"") + '"'; };
  std::mt19937 random(3);
  for (int round = 0; round < 2000; ++round) {
    const Strings row{"a" + random_text(random, {"\"", ",", ";", " ", "核", "="}, 8) + "z",
                      "b" + random_text(random, {"\"", ","}, 5)};
    ASSERT_EQ(csv_fields(quoted(row[0]) + "," + quoted(row[1]), ','), row);
  }
}

TEST(TextStream, NoCharacterIsPartedBetweenPieces) {
  for (const std::size_t lead : {0, 1, 2, 3}) {
    std::string narrow(lead + 1, 'a');
    std::string wide = "\xFF\xFE";
    for (const char c : narrow) wide += {c, '\0'};
    for (int count = 0; count < 70'000; ++count) {
      narrow += "\U0001F600";
      wide.append("\x3D\xD8\x00\xDE", 4);
    }
    for (const auto& bytes : {narrow, wide}) {
      const MemorySource source(bytes);
      EXPECT_TRUE(TextStream(source).line()->text == narrow);
    }
  }
}

TEST(Readers, AnyTextGivesAResultOrAnError) {
  const Strings pieces{"\n",
                       "\n",
                       " ",
                       "    ",
                       ",",
                       "\"",
                       "0",
                       "1.5ms",
                       "9e99",
                       "12.5%",
                       "(1, 1, 1)x(2, 1, 1)",
                       ", Context 1, Stream 7",
                       "--- --- ---",
                       "==1== Profiling result:\n",
                       "Time(%) Time Calls\n",
                       "\"ID\",\"Process ID\",\"Kernel Name\",\"a__b\"\n",
                       "Start,Duration,Name\n",
                       "Invocations Metric Name\n",
                       "Kernel: k",
                       "{\"traceEvents\":[",
                       "{\"ph\":\"X\",\"cat\":\"kernel\",\"ts\":1}",
                       "]}",
                       "\xFF"};
  std::mt19937 random(4);
  int recognised = 0;
  const Listener listener{[](const Event&) {}};
  for (int round = 0; round < 300; ++round) {
    const MemorySource source(random_text(random, pieces, 60));
    std::array<TextStream, 3> texts{TextStream(source), TextStream(source), TextStream(source)};
    try {
      recognised += read_ncu(tables(), texts[0], listener) ? 1 : 0;
      recognised += read_nvprof(texts[1], listener) ? 1 : 0;
      recognised += read_kineto(texts[2], listener) ? 1 : 0;
    } catch (const Error& error) {
      // In Windows, GoogleTest's own expressions have no alternatives.
      static const Pattern expected("damaged|_cut$|no_rows|missing_units|bad_duration|summary");
      EXPECT_TRUE(expected.in(error.message().id())) << error.message().id();
    }
  }
  EXPECT_GT(recognised, 50);
}

TEST(Names, ShortOnesKeepWhatTellsKernelsApart) {
  EXPECT_EQ(short_name("void at::native::(anonymous namespace)::fill<(int)4, at::Add<float>>(int, void (*)(T2))"),
            "fill<4, Add<float>>");
  EXPECT_EQ(short_name(demangled("_Z3addPKfPfi")), "add");
  EXPECT_EQ(short_name("(odd)"), "(odd)");
  EXPECT_EQ(shortened("ab核核核", 7), "ab...");
}

TEST(Inputs, APlainPathSuitsNvccAndKeepsItsDepth) {
  std::mt19937 random(5);
  for (int round = 0; round < 2000; ++round) {
    const std::string path = "/a" + random_text(random, {"/b", "$", "`", ",", "\"", "核", " ", "\n", "%"}, 9) + ".cu";
    const std::string plain = plain_path(path);
    ASSERT_TRUE(suits_nvcc(plain) && plain.ends_with(".cu")) << plain;
    ASSERT_EQ(words(plain, "/").size(), words(path, "/").size());
  }
}

TEST(Resources, ACalledFunctionsSpillsAreNotTheKernels) {
  const CompilerOutput output = read_compiler_output(R"(a.cu(3): warning: unused
ptxas info    : Compiling entry function '_Z1kv' for 'sm_90a'
ptxas info    : Function properties for _Z1kv
    24 bytes stack frame, 16 bytes spill stores, 12 bytes spill loads
ptxas info    : Used 255 registers, used 1 barriers, 256 bytes smem, 360 bytes cmem[0]
ptxas info    : Function properties for _Z1ff
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
)");
  EXPECT_EQ(output.messages, Strings{"a.cu(3): warning: unused"});
  const KernelResources& kernel = output.kernels.at(0);
  EXPECT_EQ(std::tuple(kernel.target.number, kernel.needs.registers, kernel.needs.shared, kernel.stack,
                       kernel.spill_stores, kernel.spill_loads),
            std::tuple(90, 255, 256, 24, 16, 12));
}

}  // namespace gpuready::profile_test
