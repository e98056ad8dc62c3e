#include "tests/group/fixture.h"

namespace sluice::test {
namespace {

using cluster::Place;

class Fencing : public Group {
 public:
  Fencing() { must(log.found({{.low = 1}})); }

  cluster::Epoch campaign(const Place& held) {
    lease = must(log.etcd().grant(patience)).id;
    return must(log.campaign({.node = {.low = 2}, .address = "a:1", .held = held}, lease));
  }
  static cluster::Piece piece(std::uint64_t commit) { return {{commit}, "bytes", true}; }

  const Place first{1, Revision{1}, 5, 1};
  const Place second{2, Revision{2}, 10, 2};
  cluster::Options options = etcd_options();
  cluster::GroupLog log{options, {}};
  std::int64_t lease = 0;
};

TEST_F(Fencing, OnlyTheLeaderAtTheHeadAppendsAndARepeatChangesNothing) {
  const cluster::Epoch old = campaign({});
  const std::int64_t old_lease = lease;
  ASSERT_NE(old, 0);
  EXPECT_EQ(campaign({}), 0);
  must(log.append(old, {}, first, piece(1)));
  const std::int64_t revision = in_etcd().revision;
  must(log.append(old, {}, first, piece(1)));
  EXPECT_EQ(in_etcd().revision, revision);

  must(log.etcd().revoke(old_lease));
  EXPECT_EQ(code_of(log.append(old, first, second, piece(2))), Code::Conflict);
  EXPECT_EQ(campaign({}), 0) << "a node that lacks a commit has won";
  const cluster::Epoch epoch = campaign(first);
  ASSERT_GT(epoch, old);
  EXPECT_EQ(code_of(log.append(old, first, second, piece(2))), Code::Conflict);
  EXPECT_EQ(code_of(log.trim(old, {}, first)), Code::Conflict);
  EXPECT_EQ(code_of(log.append(epoch, {}, second, piece(2))), Code::Conflict);
  EXPECT_EQ(in_etcd().head, first);
  EXPECT_EQ(must(log.read_pieces({1})).pieces.size(), 1U);

  must(log.trim(epoch, {}, first));
  EXPECT_EQ(must(log.read_pieces({1})).pieces.size(), 0U);
}

}  // namespace
}  // namespace sluice::test
