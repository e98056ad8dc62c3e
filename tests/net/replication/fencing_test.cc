#include "tests/net/replication/fixture.h"

namespace sluice::test {
namespace {

using replication::LogPosition;

class Fencing : public Group {
 public:
  Fencing() { must(log.create_group({{.low = 1}})); }

  replication::Term campaign(const LogPosition& held) {
    lease = must(log.etcd().grant(wait_limit)).id;
    return must(log.campaign({.node = {.low = 2}, .address = "a:1", .held = held}, lease));
  }
  static replication::Piece piece(std::uint64_t commit) { return {{commit}, "bytes", true}; }

  const LogPosition first{1, Revision{1}, 5, 1};
  const LogPosition second{2, Revision{2}, 10, 2};
  replication::Options options = etcd_options();
  replication::GroupLog log{options, {}};
  std::int64_t lease = 0;
};

TEST_F(Fencing, OnlyTheLeaderAtTheHeadAppendsAndARepeatChangesNothing) {
  const replication::Term old = campaign({});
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
  const replication::Term term = campaign(first);
  ASSERT_GT(term, old);
  EXPECT_EQ(code_of(log.append(old, first, second, piece(2))), Code::Conflict);
  EXPECT_EQ(code_of(log.trim(old, {}, first)), Code::Conflict);
  EXPECT_EQ(code_of(log.append(term, {}, second, piece(2))), Code::Conflict);
  EXPECT_EQ(in_etcd().head, first);
  EXPECT_EQ(must(log.read_pieces({1})).pieces.size(), 1U);

  must(log.trim(term, {}, first));
  EXPECT_EQ(must(log.read_pieces({1})).pieces.size(), 0U);
}

TEST_F(Fencing, EarlierPiecesAreFencedToo) {
  const replication::Term term = campaign({});
  const auto pieces = replication::GroupLog::cut(1, noise(3 * replication::piece_bytes_max));
  const auto earlier = std::span(pieces).first(2);
  EXPECT_EQ(code_of(log.stage(term + 1, {}, earlier)), Code::Conflict);
  EXPECT_EQ(code_of(log.stage(term, first, earlier)), Code::Conflict);
  EXPECT_EQ(must(log.read_pieces({1})).pieces.size(), 0U);
  must(log.stage(term, {}, earlier));
  EXPECT_EQ(must(log.read_pieces({1})).pieces.size(), 2U);
  EXPECT_EQ(in_etcd().head, LogPosition{});
}

TEST_F(Fencing, TheLargePiecesOfTheFirstReleaseAreRead) {
  constexpr std::size_t old_piece_bytes = 512 * limits::kib;
  constexpr std::uint64_t count = 20;
  const replication::Term term = campaign({});
  for (std::uint64_t index = 0; index < count; ++index) {
    const replication::Piece old{{1, index}, std::string(old_piece_bytes, 'x')};
    must(log.stage(term, {}, {&old, 1}));
  }
  const std::vector<replication::Piece> pieces = must(log.read_pieces({1})).pieces;
  ASSERT_EQ(pieces.size(), count);
  EXPECT_TRUE(pieces.back().bytes == std::string(old_piece_bytes, 'x'));
}

}  // namespace
}  // namespace sluice::test
