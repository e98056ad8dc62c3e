#include <fmt/core.h>
#include <gmock/gmock.h>

#include "storage/codec/json/yaml.h"
#include "tests/storage/codec/samples.h"

namespace sluice::test {
namespace {

using codec::Json;
using namespace std::string_literals;

// The documents as JSON with spaces between them, or the error.
std::string from_yaml(std::string_view text) {
  const auto documents = codec::parse_yaml(text);
  if (!documents) return outcome_of(documents);
  std::string all;
  for (const codec::Document& document : *documents) {
    all += (all.empty() ? "" : " ") + to_string(document.value);
  }
  return all;
}

std::string nested_lists(std::size_t depth) {
  return std::string(depth, '[') + "1" + std::string(depth, ']');
}

TEST(JsonText, IsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"", "it is empty"},       {"{\"a\":}", "missing or misplaced"},
      {"\"\xff\"", "not UTF-8"}, {R"([{"a":1,"a":1}])", "duplicate field \"a\""},
      {nested_lists(64), "ok"},  {nested_lists(65), "nested more than 64 deep"},
      {"1e999", "too large"},    {nested_lists(100'000), "nested more than 64 deep"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(outcome_of(codec::parse_json(text)), testing::HasSubstr(expected));
  }
}

TEST(JsonText, EscapesAByteAlikeWhereverItStands) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string alone = to_string(Json::string(std::string(1, static_cast<char>(byte))));
    for (std::size_t at = 0; at < 20; ++at) {
      const std::string before(at, '~');
      const std::string after(20 - at, ' ');
      ASSERT_EQ(to_string(Json::string(before + static_cast<char>(byte) + after)),
                '"' + before + alone.substr(1, alone.size() - 2) + after + '"');
    }
  }
}

TEST(JsonText, CannotSteerATerminalAndIsAlwaysUtf8) {
  EXPECT_EQ(to_string(Json::string("\"\\\n\x1b\x7f\xc2\x9b\xff é")),
            R"("\"\\\n\u001b\u007f\u009b\ufffd é")");
  EXPECT_EQ(to_pretty_string(json(R"({"a":[1,{}],"b":[]})")),
            "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}\n");
}

TEST(JsonValue, IsEqualWhateverTheOrderAndNotation) {
  const Json one = json(R"({"a":1,"b":[2,3]})");
  const Json same = Json::object({{"b", json("[2,3]")}, {"a", Json::number("1.0")}});
  const Json other = json(R"({"a":1,"b":[3,2]})");
  EXPECT_TRUE(one == same && hash_of(one) == hash_of(same));
  EXPECT_TRUE(one != other && hash_of(one) != hash_of(other));
}

TEST(Yaml, MeansTheSameHoweverItWasSaved) {
  for (const std::string& text :
       {"a: é\nb: 1\n"s,
        "\xef\xbb\xbf"
        "a: é\r\nb: 1"s,
        "a: é\rb: 1\r"s, "---\n# one\n---\na: 'é' # two\n\nb: 1\n...\n---\n"s, "{a: é, b: 1,}"s,
        "\xff\xfe"
        "a\0:\0 \0\xe9\0\n\0b\0:\0 \0"
        "1\0"s,
        "\0a\0:\0 \0\xe9\0\n\0b\0:\0 \0"
        "1"s,
        "{\n\t\"a\":\"\\u00e9\",\n\t\"b\":1}"s}) {
    EXPECT_EQ(from_yaml(text), R"({"a":"é","b":1})");
  }
}

TEST(Yaml, ReadsUtf16AndUtf32InBothByteOrders) {
  const auto saved = [](auto text, bool big_endian) {
    constexpr std::size_t width = sizeof text[0];
    std::string bytes;
    for (const std::uint32_t unit : text) {
      for (std::size_t i = 0; i < width; ++i) {
        bytes += static_cast<char>(unit >> 8 * (big_endian ? width - 1 - i : i));
      }
    }
    return bytes;
  };
  for (const bool big_endian : {false, true}) {
    for (const std::string& bytes :
         {saved(u"a: €😀"s, big_endian), saved(u"\ufeffa: €😀"s, big_endian),
          saved(U"a: €😀"s, big_endian), saved(U"\ufeffa: €😀"s, big_endian)}) {
      EXPECT_EQ(from_yaml(bytes), R"({"a":"€😀"})");
      EXPECT_THAT(from_yaml(bytes + 'x'), testing::HasSubstr("is not text"));
    }
    EXPECT_THAT(from_yaml(saved(u"a: \xd800 x"s, big_endian)), testing::HasSubstr("is not text"));
  }
}

TEST(Yaml, GivesDocumentsOrTheLineOfTheFault) {
  std::string bomb = "- &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) {
    bomb += fmt::format("- &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  }
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"[1, '1', 1.10, .5, 0644, 0x1F, 1_000, 1e3, true, no, ~, 500m, !!str 2, inf]",
       R"([1,"1",1.10,0.5,420,31,1000,1e3,true,"no",null,"500m","2","inf"])"},
      {"- 18446744073709551615\n- 18446744073709551616",
       R"([18446744073709551615,"18446744073709551616"])"},
      {"a: &x {p: 1, q: 1}\nb: {<<: [*x, {r: 3, p: 3}], q: 2}",
       R"({"a":{"p":1,"q":1},"b":{"q":2,"p":1,"r":3}})"},
      {"a: |\n  text\n---\nb: >-\n  x\n  y", R"({"a":"text\n"} {"b":"x y"})"},
      {"{\"a\":\"\\ud83d\\ude00\"}\n{\"b\":2}", R"({"a":"😀"} {"b":2})"},
      {"{}\n{\"b\":}", "line 2: not valid JSON"},
      {"a: 1\nb: 2\na: 3", "line 3: the key \"a\" is there twice"},
      {"a: 1\nb: \"open\nc: 2\n", "line 3: a quote is still open"},
      {"a: 1\nb: \xe9", "line 2: this is not UTF-8"},
      {"a: &x [*x]", "line 1: an alias refers to the value that it is part of"},
      {"a: 1\n b: 2", "line 2: "},
      {"a:\n\tb: 1\n\tc: 2", "line 2: indent with spaces, not tabs"},
      {"a: 1\nb:\u00a0x\nc: 2", "line 2: there is a no-break space"},
      {"a:\n\u00a0\u00a0b: 1", "line 2: there is a no-break space"},
      {"// why\n{\n  \"a\": 1\n}", "line 1: a comment must start with #"},
      {"```yaml\na: 1\n```", "line 1: ``` is Markdown"},
      {"{\n\t// why\n\t\"a\": 1\n}", "line 2: a comment must start with #"},
      {"{\n\t\"a\": [1\n\t}", "line 3: illegal flow end"},
      {",", "line 1: a comma or bracket is misplaced"},
      {"a: " + nested_lists(64), "line 1: nested more than 64 deep"},
      {bomb, "line 18: aliases expand to more than 16 MiB"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(from_yaml(text), testing::StartsWith(expected));
  }
}

TEST(Yaml, KnowsTheLineOfEachField) {
  for (const char* text : {"# c\nspec:\n  list:\n  - a: 1\n  - a: 2\n    m:\n      x.y/z: 3\n",
                           "\n{\"spec\":{\n\"list\":[\n{\"a\":\"]\"},\n{\"a\":2,\n\"m\":{\n"
                           "\"x.y/z\":3}}]}}"}) {
    const codec::SourceLines lines = codec::parse_yaml(text)->front().lines;
    EXPECT_THAT(
        (std::vector{lines.line_of(), lines.line_of("spec.list[1].a"),
                     lines.line_of("spec.list[1].m[x.y/z]"), lines.line_of("spec.list[9]")}),
        testing::ElementsAre(2, 5, 7, 3));
  }
}

TEST(Yaml, AsWrittenKeepsStringsStrings) {
  EXPECT_EQ(to_yaml(json(R"({"a":[{"b":"32Gi","c":"1"},[2,"on"]],"d":{"e":{}}})")),
            "a:\n- b: 32Gi\n  c: \"1\"\n- - 2\n  - \"on\"\nd:\n  e: {}\n");
  for (const std::string& text :
       {""s, "true"s, "Null"s, "1e3"s, "0x1F"s, "- a"s, "a: b"s, "a #b"s, " a "s, "<<"s, "*a"s,
        "a\n---\n"s, "\x1b\xc2\x85"s, "a\0b"s, std::string(2000, 'k')}) {
    const Json value = Json::object({{text, Json::string(text)}});
    EXPECT_EQ(from_yaml(to_yaml(value)), to_string(value));
  }
}

}  // namespace
}  // namespace sluice::test
