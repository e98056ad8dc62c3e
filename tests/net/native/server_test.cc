#include <gmock/gmock.h>

#include "engine/model/limits.h"
#include "tests/support/footprint.h"
#include "tests/support/peer.h"

namespace sluice::test {
namespace {

using protocol::Failure;
using protocol::Hello;
using protocol::Welcome;
using testing::HasSubstr;

class NativeServer : public Connected {
 public:
  NativeServer() : Connected({"--listen", "127.0.0.1:0"}) {}
};

TEST_F(NativeServer, AMalformedFrameEndsThatConnectionOnlyAndSaysWhy) {
  using namespace std::string_literals;
  const std::string hello = frame(1, Hello{});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"hello, world\r\n", "not sluice's native protocol"},
      {hello + "\xff\xff\xff\xff", "segments"},
      {hello + "\0\0\0\0\xff\xff\xff\x7f"s, "a frame claims"},
      {hello + "\0\0\0\0\0\0\0\0"s, "a frame is broken"},
      {hello + "\0\0\0\0\1\0\0\0\xf0\xff\0\0\1\0\1\0"s, "a frame is broken"},
      {hello + frame(0, api::GetStatus{}), "must be 1 or more"},
      {hello + frame(2, api::ClaimNext{local_queue_key("q"), {"me", wait_limit}}) +
           frame(2, api::GetStatus{}),
       "belongs to an open request"},
      {frame(1, api::GetStatus{}), "must start with a hello"},
      {frame(1, Hello{.version = 0}), "speaks version 0"},
  };
  for (const std::string& address : {server.address(), server.tcp_address()}) {
    for (const auto& [bytes, why] : cases) {
      Peer peer(address);
      peer.send(bytes);
      if (bytes.starts_with(hello)) peer.next<Welcome>(1);
      EXPECT_THAT(peer.next<Failure>(0).error.message, HasSubstr(why));
      EXPECT_EQ(peer.receive(), "");
    }
  }
  EXPECT_EQ(submit(unit("a")).effect, Effect::Created);
}

TEST_F(NativeServer, AnInvalidRequestGetsAnErrorAndTheNextIsServed) {
  Peer peer(server.address());
  EXPECT_EQ(peer.greet({.version = 99}).version, protocol::version);
  peer.send(frame(2, api::Get{unit_key("\xff")}) + frame(3, Hello{}));
  EXPECT_EQ(peer.next<Failure>(2).error.code, Code::Malformed);
  EXPECT_EQ(peer.next<Failure>(3).error.code, Code::Malformed);
  for (const char byte : frame(4, api::Get{local_queue_key("q")})) peer.send({&byte, 1});
  EXPECT_EQ(peer.next<ObjectPtr>(4)->key(), local_queue_key("q"));
}

TEST_F(NativeServer, AClientsNewConnectionClosesItsOldOneAndLearnsWhatWasApplied) {
  const Uid client{1, 2};
  Peer old(server.address());
  const api::ServerStatus status = old.greet({.client = client}).status;
  old.send(frame(2, api::Transact{{{create(unit("a"))}}}) +
           frame(3, api::Transact{{{create(unit("a"))}}}));
  const Revision revision = old.next<api::Receipt>(2).revision;

  Peer fresh(server.address());
  protocol::Resume resume{status.store_id, status.head, {{3}, {2}, {4}}};
  fresh.send(frame(5, Hello{1, client, resume}) + frame(6, api::GetStatus{}));
  EXPECT_EQ(fresh.next<api::Receipt>(2).revision, revision);
  const auto welcome = fresh.next<Welcome>(5);
  EXPECT_TRUE(welcome.resumed);
  EXPECT_EQ(welcome.last_applied, 2);
  fresh.next<api::ServerStatus>(6);
  old.receive_all();

  resume.since = Revision{1 << 30};
  EXPECT_FALSE(Peer(server.address()).greet({1, client, resume}).resumed);
}

TEST_F(NativeServer, AClientThatAsksMuchAndReadsNothingCostsLittleAndLosesNothing) {
  constexpr std::uint64_t count = 600;
  submit(unit("big").with([](UnitSpec& spec) { spec.payload = std::string(limits::mib, 'x'); }));
  const std::size_t before = peak_resident_bytes(server.process().pid());
  Peer peer(server.address());
  peer.greet();
  std::string requests;
  for (std::uint64_t id = 2; id < count; ++id) requests += frame(id, api::Get{unit_key("big")});
  peer.send(requests);

  EXPECT_EQ(submit(unit("a")).effect, Effect::Created);
  for (std::uint64_t id = 2; id < count; ++id) peer.next<ObjectPtr>(id);
  EXPECT_LT(peak_resident_bytes(server.process().pid()) - before, count * limits::mib / 2);
}

TEST_F(NativeServer, ARenewalIsReadHoweverManyLongReadsAreOpenAndThoseHaveABound) {
  constexpr std::uint64_t reads = 200;
  submit(unit("a").claimable());
  const Revision epoch =
      must(admin.call(api::ClaimNext{unit_key("a"), {"me", wait_limit}})).results.at(0).epoch;
  Peer peer(server.address());
  peer.greet();
  std::uint64_t id = 2;
  const auto histories = [&](std::uint64_t count) {
    std::string requests;
    while (count-- > 0) requests += frame(id++, api::History{unit_key("a")});
    return requests;
  };
  const std::string first = histories(reads);
  peer.send(first + frame(id++, api::Renew{unit_key("a"), epoch}));
  std::uint64_t renewed_after = reads;
  for (std::uint64_t answers = 0; answers <= reads; ++answers) {
    if (std::holds_alternative<Phase>(peer.next_response().response)) renewed_after = answers;
  }
  EXPECT_LT(renewed_after, reads / 2);

  const std::uint64_t flood = 2 * limits::connection_requests_max;
  peer.send(histories(flood));
  for (std::uint64_t answers = 0;; ++answers) {
    ASSERT_LT(answers, flood - 1);
    const protocol::Response response = peer.next_response().response;
    if (const auto* failure = std::get_if<Failure>(&response)) {
      EXPECT_EQ(failure->error.code, Code::Unavailable);
      EXPECT_THAT(failure->error.message, HasSubstr("4096 reads of this connection are waiting"));
      break;
    }
  }
}

TEST_F(NativeServer, AWorkerThatHasGoneClaimsNothing) {
  {
    Peer peer(server.address());
    peer.greet();
    peer.send(frame(2, api::ClaimNext{local_queue_key("q"), {"gone", wait_limit}}) +
              frame(3, api::GetStatus{}));
    peer.next<api::ServerStatus>(3);
  }
  must(admin.call(api::GetStatus{}));
  submit(unit("a").claimable());
  EXPECT_FALSE(stored("a")->status_as<UnitStatus>().claim);
}

TEST_F(NativeServer, AShutdownEndsWatchesCleanlyAndDoesNotWaitForAnIdlePeer) {
  const Peer silent(server.tcp_address());
  Peer peer(server.tcp_address());
  peer.greet();
  peer.send(frame(2, api::Watch{.filter = {.kind = Kind::Unit}}));
  peer.next<protocol::Started>(2);
  EXPECT_TRUE(server.stop().ok());
  EXPECT_TRUE(peer.next<Failure>(2).not_ready);
  EXPECT_EQ(peer.receive(), "");
}

}  // namespace
}  // namespace sluice::test
