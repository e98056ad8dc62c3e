#include "net/service/watch/subscriber_index.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <set>
#include <string>

#include "net/service/watch/subscriber.h"
#include "tests/support/builders.h"

namespace sluice::test {
namespace {

using service::Subscriber;

class WatchIndex : public testing::Test {
 protected:
  void add(Filter filter) {
    Subscriber& subscriber = subscribers.emplace_back();
    subscriber.request.filter = std::move(filter);
    index.add(subscriber);
  }
  void add(const std::string& selector) {
    add(Filter{.kind = Kind::Unit, .labels = parse_label_selector(selector).value()});
  }

  static ObjectPtr labelled(const Labels& labels, const Text& ns = "default") {
    Object object = unit("a").in_namespace(ns).object();
    for (const Label& label : labels) {
      set_label(object.definition.edit().metadata.labels, label.name, label.value);
    }
    return std::make_shared<const Object>(std::move(object));
  }

  std::vector<Subscriber*> find(ObjectPtr object, ObjectPtr previous = nullptr) {
    Change change;
    change.object = std::move(object);
    change.previous = std::move(previous);
    std::vector<Subscriber*> found;
    index.find(change, found);
    return found;
  }
  std::size_t candidates(const Labels& labels) { return find(labelled(labels)).size(); }

  std::deque<Subscriber> subscribers;
  service::SubscriberIndex index;
};

TEST_F(WatchIndex, DistinctSelectorsAddNoCandidates) {
  for (int i = 0; i < 1000; ++i) {
    const std::string n = std::to_string(i);
    add("job=" + n);
    add("job in (a" + n + ",b" + n + ")");
    add("key" + n);
    add("key" + n + "=x");
    add("app=x,run=" + n + ",tier!=test");
  }
  EXPECT_EQ(candidates({}), 0);
  EXPECT_EQ(candidates({{"app", "x"}, {"job", "other"}, {"run", "other"}}), 0);
  EXPECT_EQ(candidates({{"job", "7"}}), 1);
  EXPECT_EQ(candidates({{"job", "b7"}}), 1);
  EXPECT_EQ(candidates({{"key7", "y"}}), 1);
  EXPECT_EQ(candidates({{"key7", "x"}}), 2);
  EXPECT_EQ(candidates({{"app", "x"}, {"run", "7"}}), 1);
}

TEST_F(WatchIndex, SelectorsMayDifferOnlyInHowTheyCombineRequirements) {
  for (int i = 0; i < 5000; ++i) {
    add("team=" + std::to_string(i / 70) + ",shard in (all," + std::to_string(i % 70) + ")");
  }
  EXPECT_EQ(candidates({{"team", "3"}, {"shard", "4"}}), 1);
  EXPECT_EQ(candidates({{"team", "3"}}), 0);
}

TEST_F(WatchIndex, ARelabelledObjectFindsEachWatchOfEitherVersionOnce) {
  for (const char* selector : {"job=1", "job=2", "job=3", "job in (1,2,2)", "job"}) add(selector);
  EXPECT_EQ(find(labelled({{"job", "2"}}), labelled({{"job", "1"}})).size(), 4);
}

TEST_F(WatchIndex, ASelectorThatIsTooLargeToIndexWholeIsStillFound) {
  const auto values = [](int count) {
    std::string text = " in (0";
    for (int i = 1; i < count; ++i) text += "," + std::to_string(i);
    return text + ")";
  };
  Labels labels{{"a", "99"}, {"b", "99"}, {"c", "99"}};
  std::string many = "a";
  for (int i = 0; i < 40; ++i) {
    many += ",key" + std::to_string(i);
    labels.push_back({"key" + std::to_string(i), "x"});
  }
  add("a" + values(1000));
  add("a" + values(100) + ",b" + values(100) + ",c" + values(100));
  add(many);
  EXPECT_EQ(candidates(labels), 3);
  EXPECT_EQ(candidates({{"other", "99"}}), 0);
}

TEST_F(WatchIndex, FindsAllThatTryingEveryFilterWould) {
  std::mt19937 random(1);
  const auto below = [&](std::size_t count) { return random() % count; };
  const auto key = [&] { return Text("key" + std::to_string(below(4))); };
  const auto value = [&] { return below(8) == 0 ? Text() : Text(std::to_string(below(3))); };
  const auto ns = [&] { return Text(below(2) == 0 ? "red" : "blue"); };
  const auto any_filter = [&] {
    Filter filter;
    if (below(2) == 0) filter.kind = below(4) == 0 ? Kind::Lease : Kind::Unit;
    if (below(2) == 0) filter.ns = ns();
    if (below(4) == 0) filter.fields.push_back({Field::Name, "a", below(4) == 0});
    if (below(3) == 0) set_label(filter.labels.match_labels, key(), value());
    for (std::size_t left = below(3); left > 0; --left) {
      Requirement requirement{key(), static_cast<Operator>(below(6))};
      for (std::size_t more = below(4); more > 0; --more) requirement.values.push_back(value());
      filter.labels.match_expressions.push_back(requirement);
    }
    return filter;
  };
  const auto any_object = [&](const Text& in) {
    Labels labels;
    for (std::size_t left = below(6); left > 0; --left) labels.push_back({key(), value()});
    return labelled(labels, in);
  };

  std::size_t matched = 0;
  for (int round = 0; round < 1500; ++round) {
    add(any_filter());
    if (subscribers.size() > 200) {
      index.remove(subscribers.front());
      subscribers.pop_front();
    }
    const ObjectPtr object = any_object(ns());
    const ObjectPtr previous = below(2) == 0 ? any_object(object->key().ns) : nullptr;
    const std::vector<Subscriber*> found = find(object, previous);
    std::set<const Subscriber*> unexplained(found.begin(), found.end());
    ASSERT_EQ(unexplained.size(), found.size()) << "round " << round;
    for (const Subscriber& subscriber : subscribers) {
      const bool is_candidate = unexplained.erase(&subscriber) > 0;
      const Filter& filter = subscriber.request.filter;
      if (!matches(filter, *object) && !(previous && matches(filter, *previous))) continue;
      ASSERT_TRUE(is_candidate) << "round " << round;
      ++matched;
    }
    ASSERT_TRUE(unexplained.empty()) << "round " << round;
  }
  EXPECT_GT(matched, 10'000);
  for (Subscriber& subscriber : subscribers) index.remove(subscriber);
  EXPECT_TRUE(index.empty());
}

}  // namespace
}  // namespace sluice::test
