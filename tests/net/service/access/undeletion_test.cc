// Who may bring back what.

#include <gmock/gmock.h>

#include "tests/support/connected.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

class UndeletionRights : public testing::Test {
 protected:
  UndeletionRights() { must(root.perform(create(name_space("team")))); }

  // A unit of ann's in "team".
  Operation deleted(std::string_view name, std::int32_t priority = 0) {
    const Key key = unit_key(name, "team");
    const Uid uid = must(ann.perform(create(unit(name).in_namespace("team")))).uid;
    must(root.perform(upsert(unit(name).in_namespace("team").priority(priority))));
    must(root.perform({key, op::Delete{}}));
    return {key, op::Undelete{uid}};
  }

  SecureServer server{identity("ann", "role: submitter, maxPriority: 10") +
                      identity("bob", "role: submitter") + identity("reader", "role: reader") +
                      identity("worker", "role: worker") +
                      identity("lead", "role: admin, namespaces: [team]") +
                      identity("stranger", "role: admin, namespaces: [other]")};
  client::Client root = connect_to(server.address());
  client::Client ann = server.connect_as("ann");
};

TEST_F(UndeletionRights, OnlyItsOwnerAndAnAdminOfItsNamespaceMayAndTheOwnerStays) {
  const Operation undeletion = deleted("a");
  for (const char* name : {"bob", "reader", "worker", "stranger"}) {
    EXPECT_EQ(code_of(server.connect_as(name).perform(undeletion)), Code::Forbidden) << name;
  }
  for (const char* name : {"ann", "lead"}) {
    EXPECT_EQ(must(server.connect_as(name).perform(undeletion)).effect, Effect::Created) << name;
    EXPECT_EQ(must(root.get(undeletion.key))->metadata().owner, "ann");
    must(root.perform({undeletion.key, op::Delete{}}));
  }
}

TEST_F(UndeletionRights, WhatWouldChangeNothingIsNoMatterOfRights) {
  const Operation undeletion = deleted("a");
  client::Client bob = server.connect_as("bob");
  must(bob.perform(create(unit("a").in_namespace("team"))));
  EXPECT_EQ(code_of(ann.perform(undeletion)), Code::AlreadyExists);
  must(bob.perform({undeletion.key, op::Delete{}}));
  must(ann.perform(undeletion));
  EXPECT_EQ(must(bob.perform(undeletion)).effect, Effect::Unchanged);
  EXPECT_EQ(code_of(bob.transact({std::vector(5, undeletion)})), Code::TooLarge);
}

TEST_F(UndeletionRights, ASubmitterGetsNoPriorityPastItsCap) {
  const Operation undeletion = deleted("raised", 11);
  EXPECT_EQ(code_of(ann.perform(undeletion)), Code::Forbidden);
  must(root.perform(undeletion));
}

TEST_F(UndeletionRights, NothingIsLearntOfAnotherNamespace) {
  const Operation real = deleted("a");
  client::Client stranger = server.connect_as("stranger");
  EXPECT_EQ(stranger.perform(real).error(), stranger.perform({real.key, op::Undelete{}}).error());
  EXPECT_EQ(code_of(stranger.call(api::Deletions{{.ns = "team"}})), Code::Forbidden);
  EXPECT_EQ(code_of(stranger.call(api::Deletions{})), Code::Forbidden);
  EXPECT_THAT(must(stranger.call(api::Deletions{{.ns = "other"}})).entries, testing::IsEmpty());

  const Key elsewhere = unit_key("a", "other");
  must(root.perform(create(name_space("other"))));
  EXPECT_EQ(code_of(stranger.perform({elsewhere, real.action})), Code::NotFound);
}

TEST_F(UndeletionRights, TheCommandBringsBackWhatItsUserMay) {
  deleted("mine");
  must(server.connect_as("bob").perform(create(unit("bobs").in_namespace("team"))));
  must(root.perform({unit_key("bobs", "team"), op::Delete{}}));
  const Exit own = run(server.command_as("ann", {"undelete", "--since", "1h"}));
  EXPECT_EQ(own.out, "unit team/mine undeleted\n1 object undeleted, 1 refused\n");
  EXPECT_THAT(own.err, testing::HasSubstr("it belongs to bob"));

  must(root.perform({key_of(Kind::Namespace, "team"), op::Delete{}}));
  const Exit limited = run(server.command_as("lead", {"undelete", "--since", "1h"}));
  EXPECT_EQ(limited.code, 1);
  EXPECT_THAT(limited.err, testing::HasSubstr("lead may not write namespace team"));
}

}  // namespace
}  // namespace sluice::test
