#include <gtest/gtest.h>

#include <random>

#include "base/credentials.hpp"
#include "base/error.hpp"
#include "messages/catalogue.hpp"

namespace gpuready::messages_test {

Message hangs(const Message& api) { return {"test.hangs", "{api} hangs", {{"api", api}}}; }

Message gpus(int count) {
  return {"test.gpus", count == 1 ? "{count} GPU" : "{count} GPUs", {{"count", MessageValue(count).message}}};
}

Message error_of_po(std::string_view po) try {
  const Catalogue catalogue(po);
  return {};
} catch (const Error& error) {
  return error.message();
}

TEST(Message, AnArgumentIsNeverReadAsAPattern) {
  EXPECT_EQ(hangs(verbatim("{api}")).english(), "{api} hangs");
  EXPECT_EQ(hangs(hangs(verbatim("CUDA"))).english(), "CUDA hangs hangs");
  EXPECT_EQ(Message("test.braces", "${HOME} {a}{ab} {", {{"a", verbatim("1")}, {"ab", verbatim("2")}}).english(),
            "${HOME} 12 {");
}

TEST(Message, IsComparedByIdAndArgumentsAndNotByWording) {
  EXPECT_EQ(hangs(verbatim("CUDA")), Message("test.hangs", "reworded {api}", {{"api", verbatim("CUDA")}}));
  EXPECT_NE(hangs(verbatim("CUDA")), hangs(verbatim("NVML")));
  EXPECT_NE(hangs(verbatim("CUDA")), verbatim("CUDA hangs"));
  EXPECT_NE(table_text("a"), table_text("b"));
  EXPECT_TRUE(verbatim("").empty());
}

TEST(Message, ListsSkipEmptyItemsAndKeepTheirOrder) {
  EXPECT_EQ(list_and(verbatim(Strings{"a", "", "b", "c", "d"})).english(), "a, b, c and d");
  EXPECT_EQ(list_or(verbatim(Strings{"a", "b"})).english(), "a or b");
  EXPECT_EQ(list_of(verbatim(Strings{"", "a"})), verbatim("a"));
  EXPECT_EQ(sentences(verbatim(Strings{"A.", "", "B."})).english(), "A. B.");
  EXPECT_TRUE(list_and({}).empty());
  const Strings many(100'000, "x");
  EXPECT_EQ(list_of(verbatim(many)).english(), join(many, ", "));
}

TEST(Message, CredentialsAreHiddenAtAnyDepth) {
  EXPECT_EQ(without_credentials(hangs(hangs(verbatim("https://me:secret@example.org/t/abc/x?token=1")))),
            hangs(hangs(verbatim("https://****@example.org/t/****/x?token=****"))));
  EXPECT_EQ(map_verbatim(hangs(table_text("ours")), [](const std::string&) { return "changed"; }).english(),
            "ours hangs");
}

TEST(Catalogue, WordsNestedMessagesAndFallsBackToEnglish) {
  const Catalogue catalogue(
      "msgctxt \"test.hangs\"\r\nmsgid \"{api} hangs\"\r\nmsgstr \"\"\r\n\"hängt: \"\r\n\"{api}\"");
  EXPECT_EQ(catalogue.word(hangs(hangs(gpus(2)))), "hängt: hängt: 2 GPUs");
  EXPECT_EQ(catalogue.word(verbatim("{api} hangs")), "{api} hangs");
  EXPECT_EQ(catalogue.word(Message("test.hangs", "older {api}", {{"api", verbatim("x")}})), "older x");
}

TEST(Catalogue, TakesOnePluralFormOrTwo) {
  const std::string entry = "msgctxt \"test.gpus\"\nmsgid \"{count} GPU\"\nmsgid_plural \"{count} GPUs\"\n";
  const Catalogue two(entry + "msgstr[0] \"eine\"\nmsgstr[1] \"{count} Karten\"\n");
  EXPECT_EQ(two.word(gpus(1)), "eine");
  EXPECT_EQ(two.word(gpus(3)), "3 Karten");
  EXPECT_EQ(Catalogue(entry + "msgstr[0] \"{count} 个\"\n").word(gpus(3)), "3 个");
}

TEST(Catalogue, AFaultNamesItsLine) {
  const Message unquoted = error_of_po("# comment\nmsgid \"a\\\"\n");
  EXPECT_EQ(unquoted.id(), "messages.po_unquoted");
  EXPECT_EQ(unquoted.arguments().at(0).value, verbatim("2"));
  EXPECT_EQ(error_of_po("msgid \"a\"\nmsgstr[2] \"b\"\n").id(), "messages.po_keyword");
}

/// Returns one keyword of a PO file, with its text cut into lines at random.
std::string po_field(std::mt19937& random, const std::string& keyword, const std::string& text) {
  std::string field = keyword + " \"";
  for (const char c : text) {
    if (random() % 5 == 0) field += random() % 2 == 0 ? "\"\n\"" : "\"\r\n  \"";
    const auto escape = std::string_view("\n\t\"\\").find(c);
    field += escape == std::string_view::npos ? std::string{c} : std::string{'\\', "nt\"\\"[escape]};
  }
  return field + "\"\n";
}

TEST(Catalogue, ReadsBackAnyEntriesAndSurvivesAnyDamage) {
  std::mt19937 random(1);
  const auto random_text = [&] {
    const Strings pieces{"a", "n", " ", "\n", "\t", "\"", "\\", "#", "山", "msgstr", "fuzzy"};
    std::string text;
    for (auto left = 1 + random() % 8; left > 0; --left) text += pieces[random() % pieces.size()];
    return text;
  };
  int refused = 0;
  for (int round = 0; round < 200; ++round) {
    std::string po;
    std::vector<std::pair<Message, std::string>> expected;
    for (int entry = 0; entry < 6; ++entry) {
      const Message message("test." + std::to_string(entry), random_text(), {});
      const std::string translation = random_text();
      const bool fuzzy = random() % 4 == 0;
      if (random() % 4 == 0) po += "#, fuzzy\n#~ msgid \"old\"\n#~ msgstr \"gone\"\n\n";
      po += fuzzy ? "#. note\n#, fuzzy\n" : "";
      po += po_field(random, "msgctxt", message.id());
      po += po_field(random, "msgid", message.pattern());
      po += po_field(random, "msgstr", translation) + (random() % 2 == 0 ? "\n" : "");
      expected.emplace_back(message, fuzzy ? message.pattern() : translation);
    }
    const Catalogue catalogue(po);
    for (const auto& [message, text] : expected) ASSERT_EQ(catalogue.word(message), text) << po;
    const std::size_t at = random() % po.size();
    po[at] = static_cast<char>(random());
    refused += error_of_po(po).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
}

}  // namespace gpuready::messages_test
