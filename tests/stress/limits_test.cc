#include <fmt/core.h>
#include <gmock/gmock.h>

#include <functional>

#include "tests/stress/bystander.h"

namespace sluice::test {
namespace {

using limits::kib;
using limits::mib;
using protocol::Failure;
using testing::HasSubstr;

// Each input goes to a real server at its limit, where it is served, and just past it.
class AtTheLimit : public WithBystander {
 public:
  void TearDown() override {
    bystander.await_rounds(1);
    expect_peak_memory_below(640);
  }

  // `step` is the least by which the input can pass the limit.
  void expect_edge(std::size_t limit, const std::string& cause,
                   const std::function<Transaction(std::size_t)>& transaction_of,
                   std::size_t step = 1) {
    const Result<api::Receipt> over = admin.transact(transaction_of(limit + step));
    ASSERT_FALSE(over) << cause;
    EXPECT_THAT(to_string(over.error()), HasSubstr(cause));
    const Result<api::Receipt> under = admin.transact(transaction_of(limit));
    EXPECT_TRUE(under) << to_string(under.error());
  }

  Answer post(const std::string& body, std::string_view type = "json") const {
    return server.exchange(http::format_request(
        "POST", workloads, fmt::format("Content-Type: application/{}\r\n", type), body));
  }
};

Transaction creating(const Box<Definition>& definition) { return {{create(definition)}}; }

Operation setting_condition(std::string_view unit, std::size_t index, std::size_t message_bytes) {
  return {unit_key(unit), op::SetCondition{{fmt::format("Own{}", index), Truth::True, "Reason",
                                            std::string(message_bytes, 'm')}}};
}

Transaction repeated(std::size_t count, const std::function<Operation(std::size_t)>& make) {
  Transaction transaction;
  for (std::size_t index = 0; index < count; ++index) transaction.operations.push_back(make(index));
  return transaction;
}

TEST_F(AtTheLimit, ThePartsOfAnObject) {
  expect_edge(
      limits::object_bytes_max - kib, "bytes",
      [](std::size_t bytes) { return creating(heavy_unit("large", bytes)); }, kib);
  expect_edge(253, "253",
              [](std::size_t bytes) { return creating(unit(std::string(bytes, 'n'))); });
  expect_edge(63, "63", [](std::size_t bytes) {
    return creating(unit("labelled").label("a", std::string(bytes, 'v')));
  });
  expect_edge(limits::pod_sets_max, "podSets", [](std::size_t count) {
    UnitBuilder sets = unit("sets");
    while (--count > 0) sets.pod_set(fmt::format("set-{}", count));
    return creating(sets);
  });
  expect_edge(limits::condition_message_bytes_max, "message",
              [](std::size_t bytes) { return Transaction{{setting_condition("sets", 0, bytes)}}; });
  expect_edge(16, "resourceGroups", [](std::size_t count) {
    QueueBuilder queue = cluster_queue("groups");
    while (count-- > 0) queue.quota(fmt::format("f{}", count), fmt::format("a.b/r{}", count), "1");
    return creating(queue);
  });
  expect_edge(64, "admissionChecks", [](std::size_t count) {
    QueueBuilder queue = cluster_queue("checks");
    while (count-- > 0) queue.check(fmt::format("check-{}", count));
    return creating(queue);
  });
}

TEST_F(AtTheLimit, TheOperationsOfATransaction) {
  expect_edge(limits::transaction_operations_max, "10000", [](std::size_t count) {
    return repeated(count,
                    [](std::size_t index) { return create(unit(fmt::format("u{}", index))); });
  });
}

TEST_F(AtTheLimit, ANativeFrame) {
  const auto frame_with = [](std::size_t last_payload) {
    return frame(
        2, api::Transact{repeated(16, [&](std::size_t index) {
          return create(heavy_unit(fmt::format("u{}", index), index < 15 ? mib : last_payload));
        })});
  };
  const std::size_t short_by = limits::request_bytes_max - frame_with(mib / 2).size();
  const std::string largest = frame_with(mib / 2 + short_by - 64);
  EXPECT_GT(largest.size(), limits::request_bytes_max - 128);
  Peer& peer = greeted_peer();
  peer.send(largest);
  peer.next<api::Receipt>(2);

  // One segment of as many words as the limit has; with its table, the frame is a word too long.
  peer.send(std::string_view("\0\0\0\0\0\0\x20\0", 8));
  EXPECT_THAT(peer.next<Failure>(0).error.message, HasSubstr("claims 16777224 bytes"));
}

TEST_F(AtTheLimit, TheRequestsThatTheServerKeeps) {
  Peer& peer = greeted_peer();
  const auto watch_of = [](std::size_t bytes) {
    return api::Watch{{.ns = std::string(bytes, 'n')}};
  };
  peer.send(frame(2, watch_of(64 * kib)) + frame(3, watch_of(63 * kib)));
  EXPECT_EQ(peer.next<Failure>(2).error.code, Code::TooLarge);
  peer.next<protocol::Started>(3);

  const auto wait_of = [](std::size_t bytes) {
    return api::Wait{unit_key(std::string(bytes, 'n')), api::DeletionGoal{}};
  };
  EXPECT_EQ(code_of(admin.call(wait_of(4 * kib))), Code::TooLarge);
  EXPECT_TRUE(admin.call(wait_of(3 * kib)));
}

TEST_F(AtTheLimit, TheObjectsOfAReceipt) {
  must(admin.perform(create(heavy_unit("big", mib))));
  const auto require = [](std::size_t) { return Operation(unit_key("big"), op::Require{}); };
  const api::Receipt receipt = must(admin.call(api::Transact{repeated(65, require), true}));
  EXPECT_TRUE(receipt.results.at(62).object);
  EXPECT_FALSE(receipt.results.at(63).object);
  EXPECT_EQ(receipt.results.at(64).key, unit_key("big"));

  expect_edge(63, "the dry run's changes have", [](std::size_t count) {
    Transaction changes =
        repeated(count, [](std::size_t index) { return setting_condition("big", 0, index); });
    changes.dry_run = true;
    return changes;
  });
}

TEST_F(AtTheLimit, AnHttpRequest) {
  const auto padded = [](std::string_view name, std::size_t bytes) {
    std::string body = to_string(yaml(workload(fmt::format("name: {}", name))));
    return body.append(bytes - body.size(), ' ');
  };
  EXPECT_EQ(post(padded("a", limits::request_bytes_max + 1)).status, 413);
  EXPECT_EQ(post(padded("a", limits::request_bytes_max)).status, 201);
  EXPECT_EQ(post("#\n" + padded("b", 512 * kib - 1), "yaml").status, 413);
  EXPECT_EQ(post("#\n" + padded("b", 512 * kib - 2), "yaml").status, 201);

  const auto with_head_of = [&](std::size_t bytes) {
    const std::string start = "GET /readyz HTTP/1.1\r\nPadding: ";
    return server.exchange(start + std::string(bytes - start.size() - 4, 'p') + "\r\n\r\n").status;
  };
  EXPECT_EQ(with_head_of(limits::http_head_bytes_max + 1), 431);
  EXPECT_EQ(with_head_of(limits::http_head_bytes_max), 200);
}

TEST_F(AtTheLimit, TheNestingAndTheDensityOfJson) {
  const auto with_extra = [&](std::string_view name, const std::string& value) {
    std::string body = to_string(yaml(workload(fmt::format("name: {}", name))));
    return post(body.insert(1, "\"extra\":" + value + ","));
  };
  const auto nested = [](std::size_t depth) {
    return std::string(depth - 1, '[') + '0' + std::string(depth - 1, ']');
  };
  EXPECT_THAT(with_extra("a", nested(limits::json_depth_max + 1))["message"], HasSubstr("64 deep"));
  EXPECT_EQ(with_extra("a", nested(limits::json_depth_max)).status, 201);

  // The most values that fit, which is what takes the most memory to parse.
  std::string zeros = "[0";
  while (zeros.size() < limits::request_bytes_max - kib)
    zeros += ",0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0";
  EXPECT_THAT(with_extra("b", zeros + "]").status, testing::AnyOf(201, 413));
}

TEST_F(AtTheLimit, WatchesAndWaits) {
  must(admin.perform(create(unit("a"))));
  const auto first_refusal = [&](std::size_t count, const protocol::Request& request) {
    Peer& peer = greeted_peer();
    std::string requests;
    for (std::uint64_t id = 2; id < count + 2; ++id) requests += frame(id, request);
    peer.send(requests);
    for (;;) {
      const protocol::ReceivedResponse received = peer.next_response();
      if (const auto* failure = std::get_if<Failure>(&received.response)) {
        EXPECT_EQ(received.id, count + 1);
        return failure->error;
      }
    }
  };
  // The bystander has one watch.
  EXPECT_THAT(first_refusal(limits::watches_max, api::Watch{{.ns = "quiet"}}).message,
              HasSubstr("16384 watches are open"));
  EXPECT_THAT(
      first_refusal(limits::waits_max + 1, api::Wait{unit_key("a"), Phase::Finished}).message,
      HasSubstr("131072 requests are waiting"));
}

TEST_F(AtTheLimit, NativeConnections) {
  if (!allow_connections(limits::connections_max)) GTEST_SKIP() << "too few file descriptors";
  const std::string hello = frame(1, protocol::Hello{});
  constexpr std::size_t of_admin_and_bystander = 2;
  while (peers.size() < limits::connections_max - of_admin_and_bystander) silent_peer().send(hello);
  peers.back().next<protocol::Welcome>(1);
  EXPECT_THAT(Peer(server.address()).next<Failure>(0).error.message,
              HasSubstr("it has 8192 connections"));

  peers.pop_back();
  poll_until(admin,
             [&] { return client::Client::probe({.server = server.address()}).has_value(); });
}

}  // namespace
}  // namespace sluice::test
