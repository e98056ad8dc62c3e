#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <utility>

#include "engine/model/change.h"
#include "engine/model/error.h"
#include "engine/model/syntax.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// Each text, and what it becomes; "" stands for a refusal.
using Spellings = std::initializer_list<std::pair<const char*, const char*>>;

TEST(Quantity, IsReadExactlyAndWrittenCanonically) {
  for (const auto& [text, canonical] :
       Spellings{{"0", "0"},
                 {"-0.0", "0"},
                 {"+2", "2"},
                 {"2000m", "2"},
                 {"0.5", "500m"},
                 {".5", "500m"},
                 {"5.", "5"},
                 {"1e3", "1k"},
                 {"1E3", "1k"},
                 {"12e-1", "1200m"},
                 {"1024", "1Ki"},
                 {"1.5Gi", "1536Mi"},
                 {"0.1Ki", "102400m"},
                 {"1G", "1G"},
                 {"8Ei", "8Ei"},
                 {"-3Mi", "-3Mi"},
                 {"1u", "1u"},
                 {"0.0000000001", "1n"},
                 {"-0.0000000001", "-1n"},
                 {"1e-999999", "1n"},
                 {"0e999999999", "0"},
                 {"0.0009765625Ki", "1"},
                 {"0.00097656250000000000000000000000000000000001Ki", "1000000001n"},
                 {"000000000000000000000000000000000000000000000007", "7"},
                 {"", ""},
                 {".", ""},
                 {"Gi", ""},
                 {"1K", ""},
                 {"1gi", ""},
                 {"1 Gi", ""},
                 {"1e", ""},
                 {"1e1.5", ""},
                 {"--1", ""},
                 {"1.2.3", ""},
                 {"0x10", ""}}) {
    const std::optional<Decimal> value = parse_decimal(text);
    EXPECT_EQ(value ? format_decimal("memory", *value) : "", canonical) << text;
  }
  for (const auto& [text, canonical] :
       Spellings{{"1Ki", "1024"}, {"1E", "1E"}, {"1e999999", "1000000000E"}}) {
    EXPECT_EQ(format_decimal("cpu", Quantity{text}.value()), canonical);
  }
}

TEST(Quantity, AmountsRoundUpAndSaturate) {
  struct Case {
    const char* resource;
    const char* text;
    Amount amount;
  };
  for (const Case& one :
       {Case{"cpu", "2", 2000}, Case{"cpu", "1u", 1}, Case{"memory", "100m", 1},
        Case{"gpu", "1.5", 2}, Case{"cpu", "1E", unlimited},
        Case{"memory", "9223372036854775806", unlimited - 1}, Case{"memory", "8Ei", unlimited}}) {
    EXPECT_EQ(to_amount(one.resource, Quantity{one.text}.value()), one.amount) << one.text;
  }
  EXPECT_EQ(to_amount("cpu", Quantity{format_amount("cpu", unlimited)}.value()), unlimited);
}

TEST(Quantity, ArithmeticIsExactUntilItSaturates) {
  const auto value = [](const char* text) { return Quantity{text}.value(); };
  const Decimal huge = value("1e99");
  EXPECT_EQ(value("1.5") * value("-2.5"), value("-3.75"));
  EXPECT_EQ(value("1n") * value("0.9"), value("0"));
  EXPECT_EQ(value("1e26") * value("3n"), value("3e17"));
  EXPECT_EQ(huge * huge, huge);
  EXPECT_EQ(huge + huge, huge);
}

TEST(Time, TimestampsAreReadWithAnyOffset) {
  for (const auto& [text, utc] :
       Spellings{{"2024-02-29T23:59:59Z", "2024-02-29T23:59:59.000000Z"},
                 {"2024-03-01t01:30:00.5+02:00", "2024-02-29T23:30:00.500000Z"},
                 {"1969-12-31T23:59:59.123456789-00:30", "1970-01-01T00:29:59.123456Z"},
                 {"0001-01-01T00:00:00.25Z", "0001-01-01T00:00:00.250000Z"},
                 {"9999-12-31T23:59:59-01:00", ""},
                 {"2023-02-29T00:00:00Z", ""},
                 {"2024-01-01T24:00:00Z", ""},
                 {"2024-01-01T00:00:00", ""},
                 {"2024-01-01T00:00:00.Z", ""},
                 {"2024-01-01", ""}}) {
    const std::optional<Timestamp> time = parse_timestamp(text);
    EXPECT_EQ(time ? format_timestamp(*time, 6) : "", utc) << text;
  }
  EXPECT_EQ(format_timestamp(*parse_timestamp("9999-12-31T23:59:59Z") + 1s),
            "10000-01-01T00:00:00Z");
  EXPECT_EQ(format_timestamp(Timestamp(-1us)), "1969-12-31T23:59:59Z");
  EXPECT_EQ(format_timestamp(Timestamp(1999us), 3), "1970-01-01T00:00:00.001Z");
}

TEST(Time, DurationsAreReadBackAsTheyAreWritten) {
  for (const auto& [text, canonical] : Spellings{{"0", "0s"},
                                                 {"250ms", "250ms"},
                                                 {"90m", "1h30m"},
                                                 {"1.5s", "1.5s"},
                                                 {"7d", "168h"},
                                                 {".5h", "30m"},
                                                 {"1h0m0.000001s", "1h1us"},
                                                 {"1ns", "1us"},
                                                 {"3\u00b5s", "3us"},
                                                 {"36525d", "876600h"},
                                                 {"36525d1s", ""},
                                                 {"99999999999999999999s", ""},
                                                 {"-1s", ""},
                                                 {"5", ""},
                                                 {"s", ""},
                                                 {"", ""},
                                                 {"1w", ""}}) {
    const std::optional<Duration> duration = parse_duration(text);
    EXPECT_EQ(duration ? format_duration(*duration) : "", canonical) << text;
    EXPECT_EQ(parse_duration(canonical), duration) << text;
  }
}

TEST(Time, AgesLoseDetailAsTheyGrow) {
  for (const auto& [text, age] : Spellings{{"999ms", "0s"},
                                           {"119s", "119s"},
                                           {"143s", "2m23s"},
                                           {"3m", "3m"},
                                           {"179m", "179m"},
                                           {"200m", "3h20m"},
                                           {"47h", "47h"},
                                           {"50h", "2d2h"},
                                           {"12d", "12d"},
                                           {"800d", "2y70d"},
                                           {"3000d", "8y"}}) {
    EXPECT_EQ(format_age(parse_duration(text).value()), age);
  }
  EXPECT_EQ(format_age(-5s), "0s");
}

TEST(Key, KindsAndUidsHaveTheirNames) {
  for (const KindInfo& kind : all_kinds()) EXPECT_EQ(&info(kind.kind), &kind);
  EXPECT_EQ(api_version(Kind::Unit), "kueue.x-k8s.io/v1beta2");
  EXPECT_EQ(api_version(Kind::Namespace), "v1");
  EXPECT_EQ(to_string(Cause::HoldTaken), "holdTaken");

  const Uid uid{0x0123'4567'89ab'cdef, 0xfedc'0000'0000'0001};
  EXPECT_EQ(to_string(uid), "01234567-89ab-cdef-fedc-000000000001");
  EXPECT_EQ(parse_uid("01234567-89AB-cdef-fedc-000000000001"), uid);
  for (const char* text :
       {"", "01234567-89ab-cdef-fedc-00000000000g", "0123456-789ab-cdef-fedc-000000000001"}) {
    EXPECT_EQ(parse_uid(text), std::nullopt) << text;
  }
}

TEST(Error, NamesItsSubjectOnce) {
  Error error = invalid("spec.podSets[0].count", "must be 0 or more").value();
  error.subject = Key{Kind::Unit, "team", "a"};
  EXPECT_EQ(to_string(error), "unit team/a: spec.podSets[0].count: must be 0 or more");
  EXPECT_EQ(to_string(not_found({Kind::ClusterQueue, "", "gpus"}).value()),
            "cluster queue gpus not found");
  EXPECT_EQ(to_string(not_found({Kind::Unit, "a\nb", "\x1b[2J"}).value()),
            R"(unit a\nb/\x1b[2J not found)");
}

TEST(Condition, TransitionTimeMovesOnlyWithTheStatus) {
  Conditions conditions;
  set_condition(conditions, {"Ready", Truth::False, "Cold", "", Timestamp(1s)});
  set_condition(conditions, {"Other", Truth::True, "So", "", Timestamp(2s)});
  set_condition(conditions, {"Ready", Truth::False, "Warming", "", Timestamp(3s)});
  EXPECT_EQ(conditions[0], (Condition{"Ready", Truth::False, "Warming", "", Timestamp(1s)}));
  set_condition(conditions, {"Ready", Truth::True, "Warm", "", Timestamp(4s)});
  EXPECT_EQ(conditions[0].last_transition_time, Timestamp(4s));
  remove_condition(conditions, conditions[0].type);
  ASSERT_EQ(conditions.size(), 1);
  EXPECT_EQ(conditions[0].type, "Other");
}

TEST(Syntax, EachShapeHasItsBounds) {
  struct Case {
    const Syntax& shape;
    std::vector<std::string> allowed;
    std::vector<std::string> refused;
  };
  const std::string longest(63, 'a');
  for (const Case& one : std::initializer_list<Case>{
           {syntax::dns_label, {"a", "0-a", longest}, {"", "-a", "a-", "A", "a.b", longest + "a"}},
           {syntax::subdomain,
            {"a.b-c", std::string(253, 'a')},
            {"a..b", "a.-b", "a-.b", ".a", "a_b", std::string(254, 'a')}},
           {syntax::qualified_name,
            {"A_b.c", "nvidia.com/gpu"},
            {"", "/a", "a/", "a/b/c", "Big.com/a", "_a", longest + "a"}},
           {syntax::annotation_key, {"Big.com/a"}, {"a b"}},
           {syntax::label_value, {"", "A-1"}, {"a/b", "a."}},
           {syntax::domain_path, {"a.io/b/c"}, {"a.io", "a.io/", "/b", "a.io/b c"}},
           {syntax::path_segment, {"system:a.17B"}, {"", "..", "a/b", "a%b", "a\nb", "\xff"}},
           {syntax::condition_reason, {"A", "a:b,c_"}, {"", "1a", "a b", "a,"}}}) {
    for (const std::string& text : one.allowed) EXPECT_TRUE(one.shape.allows(text)) << text;
    for (const std::string& text : one.refused) EXPECT_FALSE(one.shape.allows(text)) << text;
  }
}

TEST(Syntax, Utf8IsCheckedAtEveryOffset) {
  for (std::string padding; padding.size() < 10; padding += 'x') {
    const auto padded = [&](const char* middle) { return padding + middle + padding; };
    for (const char* good : {"", "\u00e9", "\ud7ff", "\U0010ffff"})
      EXPECT_TRUE(is_utf8(padded(good)));
    for (const char* bad : {"\x80", "\xc0\x80", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf0\x8f\xbf\xbf",
                            "\xf4\x90\x80\x80", "\xe2\x82"}) {
      EXPECT_FALSE(is_utf8(padded(bad))) << printable(bad);
    }
  }
}

TEST(Syntax, PrintableTextCannotSteerATerminal) {
  EXPECT_EQ(printable("caf\u00e9\n\x1b[2J\x7f\xc2\x9b\xff"),
            "caf\u00e9\\n\\x1b[2J\\x7f\\xc2\\x9b\\xff");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}),
            "\\xe2\\x80\\xae");  // Turns a line round.
  EXPECT_EQ(quote(std::string(1000, 'a')), '"' + std::string(80, 'a') + "...\"");
}

}  // namespace
}  // namespace sluice
