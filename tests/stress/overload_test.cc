#include <fmt/core.h>
#include <gmock/gmock.h>

#include <thread>

#include "storage/codec/record.h"
#include "tests/stress/bystander.h"
#include "tests/stress/submitters.h"
#include "tests/support/footprint.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using protocol::Failure;
using testing::HasSubstr;

class Overload : public WithBystander {
 public:
  // Requests of the read lane are served in order, so this lets the others' have their turn.
  void let_the_crowd_be_served() {
    for (std::size_t turn = 0; turn < sized(5, 20); ++turn) {
      must(admin.call(api::History{key_of(Kind::Namespace, default_namespace)}));
      bystander.await_rounds(sized(1, 10));
    }
  }
};

TEST_F(Overload, ThousandsOfConnectionsAreAllServedAndLeaveNothingBehind) {
  const std::size_t each_api = sized(200, 5000);
  if (!allow_connections(2 * each_api)) GTEST_SKIP() << "too few file descriptors are allowed";
  const std::size_t descriptors = open_descriptors(server.process().pid());
  for (std::size_t index = 0; index < each_api; ++index) {
    silent_peer().send(frame(1, protocol::Hello{}));
    http_peer();
  }
  for (std::size_t index = 0; index < each_api; ++index) {
    peers[index].send(frame(2, api::Transact{{{create(unit(fmt::format("native-{}", index)))}}}));
    must(http_peers[index]->send(http_request_for({fmt::format("http-{}", index)})));
  }
  for (std::size_t index = 0; index < each_api; ++index) {
    peers[index].next<protocol::Welcome>(1);
    peers[index].next<api::Receipt>(2);
    ASSERT_EQ(must(http_peers[index]->receive()).status, 201);
  }
  let_the_crowd_be_served();
  expect_peak_memory_below(sized(96, 256));

  peers.clear();
  http_peers.clear();
  constexpr std::size_t for_new_files = 32;
  poll_until(admin, [&] {
    return open_descriptors(server.process().pid()) < descriptors + for_new_files;
  });
}

// The revisions of the peer's next events.
std::vector<Revision> next_revisions(Peer& peer) {
  for (;;) {
    const protocol::Response response = peer.next_response().response;
    if (std::holds_alternative<protocol::Bookmark>(response)) continue;
    std::vector<Revision> revisions;
    for (const protocol::EncodedEvent& event : std::get<protocol::Events>(response)) {
      revisions.push_back(must(codec::peek_record(event.record)).revision);
    }
    return revisions;
  }
}

// Half of the watches follow one of ten flavors each. The others ask for all, and never read.
TEST_F(Overload, WatchesThatNeverReadHoldUpNoOtherAndCatchUpWithoutAGap) {
  const std::size_t watches = sized(40, 1000);
  constexpr std::size_t flavors = 10;
  if (!allow_connections(watches)) GTEST_SKIP() << "too few file descriptors are allowed";
  const auto name_of = [](std::size_t index) { return fmt::format("f{}", index % flavors); };
  const auto watching = [&](const Filter& filter) {
    Peer& peer = greeted_peer();
    peer.send(frame(2, api::Watch{filter}));
    peer.next<protocol::Started>(2);
    return &peer;
  };
  std::vector<Peer*> readers;
  std::vector<Peer*> stuck;
  std::vector<KubeWatch> stuck_over_http;
  for (std::size_t index = 0; index < watches / 2; ++index) {
    readers.push_back(
        watching({.kind = Kind::ResourceFlavor, .fields = {{Field::Name, name_of(index)}}}));
    if (index % 2 == 0) {
      stuck.push_back(watching({.kind = Kind::ResourceFlavor}));
    } else {
      stuck_over_http.push_back(server.watch(kueue + "/resourceflavors?watch=true"));
    }
  }

  std::vector<Revision> written;
  for (std::size_t step = 0; step < sized(50, 200); ++step) {
    const std::string note = std::to_string(step) + std::string(12 * limits::kib, '.');
    for (std::size_t index = 0; index < flavors; ++index) {
      admin.send(
          api::Transact{{{upsert(flavor(name_of(index)).annotation("note", note))}}},
          [&](Result<api::Receipt> receipt) { written.push_back(receipt.value().revision); });
    }
    poll_until(admin, [&] { return written.size() == (step + 1) * flavors; });
    for (std::size_t index = 0; index < readers.size(); ++index) {
      ASSERT_THAT(next_revisions(*readers[index]),
                  testing::ElementsAre(written[step * flavors + index % flavors]));
    }
  }
  let_the_crowd_be_served();
  expect_peak_memory_below(sized(256, 512));

  std::vector<Revision> caught_up;
  while (caught_up.size() < written.size()) {
    for (const Revision revision : next_revisions(*stuck.back())) caught_up.push_back(revision);
  }
  EXPECT_TRUE(caught_up == written);
  for (const Revision revision : written) {
    ASSERT_EQ(at(stuck_over_http.back().next(), "object.metadata.resourceVersion"),
              std::to_string(number(revision)));
  }
}

// Each asks for 200 MiB: of a live object, of its history, or of the object over HTTP.
TEST_F(Overload, ClientsThatPipelineAndNeverReadCostBoundedMemoryTogether) {
  const std::size_t clients = sized(120, 1000);
  if (!allow_connections(clients)) GTEST_SKIP() << "too few file descriptors are allowed";
  must(admin.perform(create(heavy_unit("big", limits::mib))));
  std::string gets = frame(1, protocol::Hello{});
  std::string histories = gets;
  std::string http_gets;
  for (std::uint64_t id = 2; id < 202; ++id) {
    gets += frame(id, api::Get{unit_key("big")});
    histories += frame(id, api::History{unit_key("big")});
    http_gets += http::format_request("GET", workloads + "/big");
  }
  for (std::size_t index = 0; index < clients; ++index) {
    if (index % 3 == 0) silent_peer().send(gets);
    if (index % 3 == 1) silent_peer().send(histories);
    if (index % 3 == 2) must(http_peer().send(http_gets));
  }
  let_the_crowd_be_served();
  expect_peak_memory_below(1024);
  EXPECT_EQ(must(admin.get(unit_key("big")))->spec_as<UnitSpec>().payload.size(), limits::mib);
}

// At full size a byte a second, which is too slow for an HTTP request's deadline.
TEST_F(Overload, ClientsThatSendAByteAtATimeHoldUpNobody) {
  const std::size_t each_api = sized(50, 1000);
  if (!allow_connections(2 * each_api)) GTEST_SKIP() << "too few file descriptors are allowed";
  const std::string native = frame(2, api::Get{key_of(Kind::Namespace, default_namespace)});
  const std::string http = http::format_request("GET", "/readyz");
  for (std::size_t index = 0; index < each_api; ++index) {
    greeted_peer();
    http_peer();
  }
  const std::size_t single_bytes = sized(20, 40);
  for (std::size_t at = 0; at < single_bytes; ++at) {
    for (const Peer& peer : peers) ASSERT_TRUE(peer.send(native.substr(at, 1)));
    for (const auto& peer : http_peers) {
      if (!has_input(peer->descriptor())) must(peer->send(http.substr(at, 1)));
    }
    if (full_size()) std::this_thread::sleep_for(1s);
    bystander.await_rounds(1);
  }
  for (Peer& peer : peers) {
    peer.send(native.substr(single_bytes));
    peer.next<ObjectPtr>(2);
  }
  for (const auto& peer : http_peers) {
    if (!full_size()) must(peer->send(http.substr(single_bytes)));
    ASSERT_EQ(must(peer->receive()).status, full_size() ? 408 : 200);
  }
  expect_peak_memory_below(128);
}

Transaction nearly_largest_transaction() {
  Transaction transaction;
  for (int index = 0; index < 15; ++index) {
    transaction.operations.push_back(create(heavy_unit(fmt::format("u{}", index), limits::mib)));
  }
  return transaction;
}

TEST_F(Overload, UnfinishedFramesAreBoundedInAllAndKeepNoLargeRequestOut) {
  const api::Transact large{nearly_largest_transaction()};
  const std::string whole = frame(2, large);
  for (std::size_t index = 0; index < sized(12, 100); ++index) {
    greeted_peer().send(std::string_view(whole).substr(0, whole.size() - 1));
  }
  bystander.await_rounds(2);
  expect_peak_memory_below(512);
  const auto is_refused = [](const Peer& peer) { return has_input(peer.descriptor()); };
  poll_until(admin,
             [&] { return std::ranges::count_if(peers, is_refused) >= std::ssize(peers) - 8; });
  for (Peer& peer : peers) {
    if (!is_refused(peer)) continue;
    const Error error = peer.next<Failure>(0).error;
    EXPECT_EQ(error.code, Code::Unavailable);
    EXPECT_THAT(error.message, HasSubstr("too many large requests"));
  }
  EXPECT_TRUE(admin.call(large));
}

TEST_F(Overload, UnfinishedHttpBodiesAreBoundedInAll) {
  const std::string whole =
      http::format_request("POST", workloads, "", std::string(15 * limits::mib, ' '));
  for (std::size_t index = 0; index < sized(12, 100); ++index) {
    must(http_peer().send(std::string_view(whole).substr(0, whole.size() - 1)));
  }
  bystander.await_rounds(2);
  expect_peak_memory_below(512);
  const auto is_refused = [](const auto& peer) { return has_input(peer->descriptor()); };
  poll_until(admin, [&] {
    return std::ranges::count_if(http_peers, is_refused) >= std::ssize(http_peers) - 8;
  });
  std::vector<int> statuses;
  for (const auto& peer : http_peers) {
    if (is_refused(peer)) statuses.push_back(must(peer->receive()).status);
  }
  // On a slow machine some run out of time first.
  EXPECT_THAT(statuses, testing::Each(testing::AnyOf(429, 408)));
  EXPECT_THAT(statuses, testing::Contains(429));
}

}  // namespace
}  // namespace sluice::test
