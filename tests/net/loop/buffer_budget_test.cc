#include "net/loop/buffer_budget.h"

#include <gmock/gmock.h>

#include <map>
#include <string>

namespace sluice {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

struct Holders {
  explicit Holders(std::chrono::hours wait_limit) : budget(100, wait_limit) {}

  BufferBudget::Share& operator[](const std::string& name) {
    return shares.try_emplace(name, budget, [this, name] { evicted.push_back(name); })
        .first->second;
  }

  BufferBudget budget;
  std::map<std::string, BufferBudget::Share> shares;
  std::vector<std::string> evicted;
};

TEST(BufferBudget, EvictsNobodyUpToItsBound) {
  Holders holders(0h);
  holders["a"].set(60);
  holders["b"].set(40);
  holders.shares.erase("a");
  holders["b"].set(100);
  EXPECT_THAT(holders.evicted, IsEmpty());
}

TEST(BufferBudget, EvictsTheNewestLargeHolderSoThatTheOldestFinishes) {
  Holders holders(1h);
  holders["old"].set(45);
  holders["new"].set(50);
  holders["small"].set(6);
  EXPECT_THAT(holders.evicted, ElementsAre("new"));
  holders["newer"].set(50);
  EXPECT_THAT(holders.evicted, ElementsAre("new", "newer"));
  EXPECT_EQ(holders.budget.bytes(), 51);
}

TEST(BufferBudget, EvictsThoseThatAreStuckFirstAndOnlyAsManyAsItMust) {
  Holders holders(0h);
  for (const char* name : {"busy", "a", "b", "c"}) holders[name].set(20);
  holders["busy"].note_progress();
  holders["large"].set(50);
  EXPECT_THAT(holders.evicted, ElementsAre("a", "b"));
}

}  // namespace
}  // namespace sluice
