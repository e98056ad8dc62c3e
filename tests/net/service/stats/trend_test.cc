#include "net/service/stats/trend.h"

#include <gmock/gmock.h>

#include "tests/support/builders.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using service::Sample;
using testing::ElementsAre;
using testing::Pair;

class TrendStory : public testing::Test {
 public:
  void submit(std::string_view ns) {
    const Change change{.object = waiting(ns)};
    trend.count({&change, 1}, now.steady);
  }

  void admit(std::string_view ns) {
    Object admitted = *waiting(ns);
    admitted.edit_status<UnitStatus>().admission = Admission{"q"};
    const Change change{ChangeType::Updated, Cause::Admitted,
                        std::make_shared<const Object>(admitted), waiting(ns)};
    trend.count({&change, 1}, now.steady);
  }

  // The backlog and the admissions of each period.
  std::vector<std::pair<int, int>> shown(List<Text> namespaces, int backlog) const {
    std::vector<std::pair<int, int>> figures;
    for (const Sample& each : trend.samples({.namespaces = std::move(namespaces)}, backlog, now)) {
      figures.emplace_back(each.backlog, each.admissions);
    }
    return figures;
  }

  static ObjectPtr waiting(std::string_view ns) {
    return std::make_shared<const Object>(unit("u").in_namespace(ns).object());
  }

  service::Trend trend;
  Now now;
};

TEST_F(TrendStory, GoesBackFromThePresentBacklogOfTheNamespacesAskedFor) {
  submit("a");
  submit("b");
  now.steady += 20s;
  admit("a");
  EXPECT_THAT(shown({}, 8), ElementsAre(Pair(9, 0), Pair(9, 0), Pair(8, 1)));
  EXPECT_THAT(shown({"b"}, 1), ElementsAre(Pair(1, 0), Pair(1, 0), Pair(1, 0)));
}

TEST_F(TrendStory, KeepsAnHour) {
  admit("a");
  now.steady += 1h - 1s;
  EXPECT_THAT(shown({}, 0).front(), Pair(0, 1));
  now.steady += 1s;
  EXPECT_EQ(shown({}, 0).size(), 360U);
  EXPECT_THAT(shown({}, 0), testing::Each(Pair(0, 0)));
}

}  // namespace
}  // namespace sluice::test
