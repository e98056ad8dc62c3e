#include <gtest/gtest.h>

#include <set>

#include "engine/model/syntax.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

class FuzzTarget : public testing::TestWithParam<const Target*> {};

// A seed that is refused would leave the search at the parser's first check.
TEST_P(FuzzTarget, AcceptsItsSeeds) {
  const Inputs seeds = GetParam()->seeds();
  ASSERT_FALSE(seeds.empty());
  for (const std::string& seed : seeds) EXPECT_TRUE(GetParam()->run(seed)) << printable(seed);
}

TEST_P(FuzzTarget, RefusesJunk) { EXPECT_FALSE(GetParam()->run("\xff\xff\xff\xff(junk)\r\n\r\n")); }

INSTANTIATE_TEST_SUITE_P(Each, FuzzTarget, testing::ValuesIn(targets),
                         [](const auto& test) { return std::string(test.param->name); });

TEST(FuzzSite, HasAUnitInEveryPhase) {
  std::set<Phase> phases;
  for (const ObjectPtr& object : site()) {
    if (object->kind() == Kind::Unit) phases.insert(phase_of(*object));
  }
  EXPECT_EQ(phases.size(), 6);
}

TEST(DocumentMutator, BorrowsFromTheSamePlace) {
  DocumentMutator mutator({"spec: {count: 77}\nother: {size: 88}"});
  std::set<std::string> results;
  for (unsigned seed = 1; seed <= 200; ++seed) results.insert(*mutator.mutate("spec: {}", seed));
  EXPECT_TRUE(results.contains("{\"spec\":{\"count\":77}}\n"));
  EXPECT_FALSE(results.contains("{\"spec\":{\"size\":88}}\n"));
}

}  // namespace
}  // namespace sluice::fuzz
