#include "json/json.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/version.hpp"
#include "json/stored.hpp"

namespace gpuready::json_test {

struct StoredSample {
  FIELDS;
  enum class Shade { light, dark };
  friend SPELLINGS(Shade, "light", "dark");

  int FIELD_OR(count, 7);
  std::uint64_t FIELD(size);
  std::string FIELD(directory, StoredAs{"folder"});
  std::optional<Shade> FIELD(shade);
  std::map<int, std::vector<Version>> FIELD(versions);
  Message FIELD(reason);
  Messages FIELD(notes);
};

Message lacks(const Message& what) { return {"test.lacks", "it lacks {what}", {{"what", what}}}; }

/// Returns the error of reading `text`; empty if there is none.
Message fault_in(const std::string& text, const ValueLimits& limits = {}) try {
  from_json<StoredSample>(Json::parse(text), "sample", limits);
  return {};
} catch (const Error& error) {
  return error.message();
}

TEST(Json, WritesWhatItParsed) {
  const std::string text = R"({"b":[null,true,-1,18446744073709551615,0.25,"\u00e9\n"],"a":{}})";
  EXPECT_EQ(Json::parse(text).line(), text + "\n");
  EXPECT_EQ(Json::parse(R"({"a":1,"b":2,"a":3})").line(), "{\"a\":3,\"b\":2}\n");
}

TEST(Json, ChangingACopyLeavesTheOriginal) {
  const Json original = Json::object({{"a", 1}, {"b", 2}});
  Json copy = original;
  copy.set("a", 3);
  copy.erase("b");
  EXPECT_EQ(copy, Json::object({{"a", 3}}));
  EXPECT_EQ(original, Json::object({{"a", 1}, {"b", 2}}));
}

TEST(Json, ParsingIsBoundedAndQuotesNothing) {
  EXPECT_TRUE(Json::try_parse("[[1]]", {.depth = 2, .values = 3}));
  EXPECT_FALSE(Json::try_parse("[[[1]]]", {.depth = 2}));
  EXPECT_FALSE(Json::try_parse("[[1,2]]", {.values = 3}));
  EXPECT_EQ(fault_in("{\n\"password\": \"hunter2").id(), "json.bad_syntax");
  EXPECT_FALSE(contains(fault_in("{\n\"password\": \"hunter2").english(), "hunter2"));
}

TEST(Json, AMessageIsWordedWhenItIsWritten) {
  const Json json = Json::array({lacks(verbatim("<a>"))});
  const Catalogue catalogue("msgctxt \"test.lacks\"\nmsgid \"it lacks {what}\"\nmsgstr \"{what} fehlt\"\n");
  EXPECT_EQ(json.line(), "[\"it lacks <a>\"]\n");
  EXPECT_EQ(json.for_html(catalogue), R"(["\u003ca\u003e fehlt"])");
  EXPECT_EQ(json.with_strings([](const std::string& /*text*/) { return "x"; }).line(), "[\"it lacks x\"]\n");
}

TEST(Stored, AStructComesBackWhole) {
  const StoredSample sample{-3,
                            UINT64_MAX,
                            "/a",
                            StoredSample::Shade::dark,
                            {{12, {{12, 4}}}},
                            lacks(lacks(verbatim("{what}"))),
                            {verbatim("b"), lacks({})}};
  const Json json = Json::parse(to_json(sample).str());
  const auto read = from_json<StoredSample>(json, "sample");
  EXPECT_EQ(to_json(read), json);
  EXPECT_EQ(read.reason, sample.reason);
  EXPECT_EQ(read.notes, sample.notes);
  EXPECT_EQ(json["folder"].text(), "/a");
  EXPECT_EQ(json["reason"].text(), "it lacks it lacks {what}");
  EXPECT_EQ(json["reason_message"]["id"].text(), "test.lacks");
}

TEST(Stored, ASentenceAloneOrEditedIsVerbatim) {
  const auto old = from_json<StoredSample>(Json::parse(R"({"reason": "it lacks a", "later": 1})"), "sample");
  EXPECT_EQ(old.reason, verbatim("it lacks a"));
  EXPECT_EQ(old.count, 7);
  EXPECT_FALSE(to_json(old).contains("reason_message"));
  const Json edited = to_json(StoredSample{.reason = lacks(verbatim("a"))}).with({{"reason", "removed"}});
  EXPECT_EQ(from_json<StoredSample>(edited, "sample").reason, verbatim("removed"));
}

TEST(Stored, AnErrorNamesTheKey) {
  const auto expect = [](const Message& fault, const char* id, const char* path) {
    EXPECT_EQ(fault.id(), id);
    EXPECT_EQ(fault.arguments().at(fault.arguments().size() - 1).value, verbatim(path));
  };
  expect(fault_in(R"({"count": 2147483648})"), "json.not_whole_number", "sample.count");
  expect(fault_in(R"({"count": 2147483647})", {.headroom = 2}), "json.not_whole_number", "sample.count");
  expect(fault_in(R"({"size": -1})"), "json.not_whole_number", "sample.size");
  expect(fault_in(R"({"shade": "red"})"), "json.unknown_word", "sample.shade");
  expect(fault_in(R"({"versions": {"1": ["x"]}})"), "json.not_version", "sample.versions.1[]");
  expect(fault_in(R"({"notes": ["a", "b"]})", {.most_entries = 1}), "json.too_many_entries", "sample.notes");
  expect(fault_in(R"({"reason_message": {"id": "a"}})"), "json.not_string", "sample.reason_message.text");
}

TEST(Stored, AMessageCannotExpandOrNestWithoutBound) {
  const auto nested = [](const std::string& pattern, int depth) {
    Json form = "0123456789";
    while (depth-- > 0)
      form = Json::object({{"id", "a"}, {"text", pattern}, {"arguments", Json::object({{"x", form}})}});
    return Json::object({{"reason_message", form}}).line();
  };
  EXPECT_TRUE(fault_in(nested("{x}{x}", 3)).empty());
  EXPECT_EQ(fault_in(nested("{x}{x}", 20)).id(), "json.message_too_large");
  EXPECT_TRUE(fault_in(nested("{x}", 24)).empty());
  EXPECT_EQ(fault_in(nested("{x}", 25)).id(), "json.message_too_large");
}

TEST(Stored, AMessageOfAnyDepthKeepsItsSentence) {
  Message deep = verbatim("a");
  for (int level = 0; level < 100; ++level) deep = lacks(deep);
  EXPECT_EQ(from_json<Message>(Json::parse(to_json(deep).line()), "message").english(), deep.english());
}

}  // namespace gpuready::json_test
