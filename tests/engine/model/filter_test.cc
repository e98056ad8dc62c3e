#include "engine/model/filter.h"

#include <gtest/gtest.h>

#include "tests/support/builders.h"

namespace sluice {
namespace {

using Selectors = std::initializer_list<const char*>;

Object labelled_unit() {
  return test::unit("a,b")
      .in("gpus")
      .label("team", "red")
      .label("size", "8")
      .label("blank", "")
      .object();
}

TEST(Filter, LabelSelectorsMeanWhatTheyDoInKubernetes) {
  const auto selects = [](const char* text) {
    return matches(Filter{.labels = parse_label_selector(text).value()}, labelled_unit());
  };
  for (const char* text : Selectors{"", " team ", "!tier", "team=red", "team == red,size",
                                    "tier!=low", "blank=", "team in (blue, red)", "tier notin (a)",
                                    "blank in ()", "size>7,size<9"}) {
    EXPECT_TRUE(selects(text)) << text;
  }
  for (const char* text : Selectors{"tier", "!team", "team=blue", "team=red,tier", "team!=red",
                                    "tier=", "team notin (red)", "size>8", "team<1"}) {
    EXPECT_FALSE(selects(text)) << text;
  }
}

TEST(Filter, BrokenLabelSelectorsAreRefused) {
  for (const char* text : Selectors{",", "a,", "=b", "a b", "a=b=c", "!a=b", "a in b", "a in (b",
                                    "a inn (b)", "a>x", "a=b c", "a=-"}) {
    const Result<LabelSelector> parsed = parse_label_selector(text);
    EXPECT_TRUE(!parsed && parsed.error().code == Code::Malformed) << text;
  }
}

TEST(Filter, ARequirementWithUnsuitableValuesMatchesNothing) {
  const Labels labels{{"size", "8"}};
  for (const Requirement& requirement :
       {Requirement{"size", Operator::NotIn}, Requirement{"size", Operator::Exists, {"8"}},
        Requirement{"size", Operator::Gt, {"1", "2"}}}) {
    EXPECT_FALSE(matches(requirement, labels));
  }
}

TEST(Filter, FieldSelectorsKnowEachKindsFields) {
  const auto selects = [](const Object& object, const char* text) {
    return matches(Filter{.fields = parse_field_selector(object.kind(), text).value()}, object);
  };
  for (const char* text :
       Selectors{"", R"(metadata.name=a\,b)", "spec.queueName==gpus,status.phase=pending",
                 "status.admission.clusterQueue=", "metadata.namespace!=other"}) {
    EXPECT_TRUE(selects(labelled_unit(), text)) << text;
  }
  EXPECT_FALSE(selects(labelled_unit(), "spec.queueName=gpus,status.phase=admitted"));
  EXPECT_TRUE(selects(test::name_space("a").object(), "status.phase=Active"));

  Object event = make_object({Kind::Event, "default", "e"});
  event.edit_spec<Box<EventSpec>>().edit().involved_object.name = "a";
  EXPECT_TRUE(selects(event, "involvedObject.name=a,involvedObject.namespace="));
  EXPECT_FALSE(selects(event, "involvedObject.name=b"));

  for (const char* text : Selectors{"metadata.name", "metadata.name=a=b", R"(metadata.name=a\)"}) {
    EXPECT_FALSE(parse_field_selector(Kind::Unit, text)) << text;
  }
  EXPECT_EQ(
      parse_field_selector(Kind::Cohort, "spec.queueName=a").error().message,
      R"(field label not supported: "spec.queueName" (only metadata.name, metadata.namespace))");
}

TEST(Filter, EveryPartMustHold) {
  EXPECT_TRUE(matches(Filter{Kind::Unit, "default", "gpus"}, labelled_unit()));
  for (const Filter& filter :
       {Filter{.kind = Kind::Lease}, Filter{.ns = "other"}, Filter{.queue = "cpus"}}) {
    EXPECT_FALSE(matches(filter, labelled_unit()));
  }
  EXPECT_FALSE(matches(Filter{.queue = "gpus"}, test::local_queue("gpus", "gpus").object()));
}

}  // namespace
}  // namespace sluice
