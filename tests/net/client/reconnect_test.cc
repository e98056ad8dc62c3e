#include <gmock/gmock.h>

#include <csignal>
#include <numeric>
#include <random>
#include <set>

#include "tests/support/connected.h"
#include "tests/support/sockets.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class Reconnecting : public Connected {
 public:
  // Each time that this is applied there is one more unit, so a repeat would show.
  static api::Transact one_more_unit() {
    Box<Definition> definition = unit("").cpu(9);
    definition.edit().metadata.generate_name = "job-";
    return {{{create(definition)}}};
  }

  void send(api::Transact request) {
    client.send(std::move(request), [this](Result<api::Receipt> reply) {
      ends.push_back(code_of(reply));
      if (reply) created.insert(reply->results.at(0).key);
    });
  }

  void expect_each_applied_once(std::size_t sent) {
    poll_until(client, [&] { return ends.size() == sent; });
    std::set<Key> found;
    const api::Page units = must(admin.list({.kind = Kind::Unit}));
    for (const ObjectPtr& unit : units.objects) found.insert(unit->key());
    EXPECT_EQ(found.size(), sent);
    EXPECT_TRUE(found == created);
  }

  void watch_everything() {
    client.watch({}, {.on_start = [this](Revision head) { revisions.push_back(number(head)); },
                      .on_events =
                          [this](std::span<const client::Event> events) {
                            for (const auto& event : events)
                              revisions.push_back(number(event.revision));
                          },
                      .on_end = [this](const Error& why) { ends.emplace_back(why.code); }});
    poll_until(client, [&] { return !revisions.empty(); });
  }

  void expect_every_event_once() {
    const Revision head = must(admin.call(api::GetStatus{})).head;
    poll_until(client, [&] { return revisions.back() >= number(head); });
    std::vector<std::uint64_t> all(revisions.back() - revisions.front() + 1);
    std::iota(all.begin(), all.end(), revisions.front());
    EXPECT_TRUE(revisions == all);
  }

  // Leaves a transaction applied and its answer lost, before the client has tried to reconnect.
  void lose_an_answer() {
    proxy.cut_responses_after(0);
    send(one_more_unit());
    poll_until(client, [&] { return client.link() != client::Link::Connected; });
  }

  Proxy proxy{server.address()};
  client::Client client = connect_to(proxy.address());
  std::vector<std::optional<Code>> ends;
  std::set<Key> created;
  std::vector<std::uint64_t> revisions;
};

TEST_F(Reconnecting, ACutAnywhereInARequestOrItsAnswerHasEffectOnce) {
  std::size_t sent = 0;
  for (const auto cut : {&Proxy::cut_requests_after, &Proxy::cut_responses_after}) {
    for (long bytes = 0; bytes < 400; bytes += 9) {
      const int cuts = proxy.cuts();
      (proxy.*cut)(bytes);
      while (proxy.cuts() == cuts) {
        send(one_more_unit());
        ++sent;
        poll_until(client, [&] { return ends.size() == sent; });
      }
    }
  }
  expect_each_applied_once(sent);
}

TEST_F(Reconnecting, APipelineAndAWatchSurviveRandomCutsEvenWhileTheyResume) {
  constexpr std::size_t count = 2000;
  std::minstd_rand random(1);
  watch_everything();
  int armed = -1;
  for (std::size_t sent = 0; ends.size() < count; client.poll(100ms)) {
    for (; sent < std::min(count, ends.size() + 50); ++sent) send(one_more_unit());
    if (std::exchange(armed, proxy.cuts()) == proxy.cuts()) continue;
    const auto bytes = static_cast<long>(random() % (armed % 3 == 0 ? 500 : 60'000));
    random() % 2 == 0 ? proxy.cut_requests_after(bytes) : proxy.cut_responses_after(bytes);
  }
  EXPECT_GT(proxy.cuts(), 10);
  expect_each_applied_once(count);
  expect_every_event_once();
}

TEST_F(Reconnecting, APipelineAndAWatchSurviveKillsAndShutdowns) {
  constexpr std::size_t batch = 500;
  watch_everything();
  std::size_t sent = 0;
  for (const int signal : {SIGKILL, SIGTERM, SIGKILL, SIGTERM}) {
    for (std::size_t i = 0; i < batch; ++i, ++sent) send(one_more_unit());
    poll_until(client, [&] { return ends.size() > sent - batch; });
    server.process().signal(signal);
    poll_until(client, [&] { return client.link() != client::Link::Connected; });
    server.process().wait();
    server.start();
  }
  expect_each_applied_once(sent);
  expect_every_event_once();
}

TEST_F(Reconnecting, ATransactionThatChangedNothingGetsItsOwnAnswerEvenAfterALaterOne) {
  submit(unit("a"));
  proxy.cut_responses_after(0);
  send({{{create(unit("a"))}}});
  send({{{{unit_key("a"), op::Require{}}}}});
  send({{{{unit_key("a"), op::Delete{}}}}});
  poll_until(client, [&] { return ends.size() == 3; });
  EXPECT_THAT(ends, testing::UnorderedElementsAre(Code::AlreadyExists, std::nullopt, std::nullopt));
  EXPECT_EQ(code_of(admin.get(unit_key("a"))), Code::NotFound);
}

TEST_F(Reconnecting, ARefusalThatARestartHasForgottenIsNotRepeatedAfterALaterTransaction) {
  submit(unit("a"));
  proxy.cut_responses_after(0);
  send({{{create(unit("a"))}}});
  send({{{{unit_key("a"), op::Delete{}}}}});
  poll_until(client, [&] { return client.link() != client::Link::Connected; });
  await("a", api::DeletionGoal{});
  server.restart();
  poll_until(client, [&] { return ends.size() == 2; });
  EXPECT_THAT(ends, testing::UnorderedElementsAre(Code::Unavailable, std::nullopt));
  EXPECT_EQ(code_of(admin.get(unit_key("a"))), Code::NotFound);
}

TEST_F(Reconnecting, AClaimWhoseAnswerWasLostIsNotTakenTwice) {
  submit(unit("a").claimable());
  submit(unit("b").claimable());
  proxy.cut_responses_after(0);
  const auto claimed = must(client.call(api::ClaimNext{local_queue_key("q"), {"me", 1h}}));
  EXPECT_EQ(proxy.cuts(), 1);
  EXPECT_TRUE(*claimed.results.at(0).object == *stored("a"));
  EXPECT_FALSE(stored("b")->status_as<UnitStatus>().claim);
}

TEST_F(Reconnecting, AnotherStoreLeavesTheOutcomeUnknownAndExpiresTheWatch) {
  const Server other;
  watch_everything();
  proxy.redirect(other.address());
  lose_an_answer();
  poll_until(client, [&] { return ends.size() == 2; });
  EXPECT_THAT(ends, ElementsAre(Code::Expired, Code::OutcomeUnknown));
  EXPECT_TRUE(must(client.list({.kind = Kind::Unit})).objects.empty());
}

TEST_F(Reconnecting, WithoutItALostAnswerIsUnknownAndLaterCallsFail) {
  client = connect_to(server.address());  // The proxy carries one connection at a time.
  client = must(client::Client::connect({proxy.address(), wait_limit, false}));
  lose_an_answer();
  send(one_more_unit());
  poll_until(client, [&] { return ends.size() == 2; });
  EXPECT_THAT(ends, ElementsAre(Code::OutcomeUnknown, Code::Unavailable));
}

TEST_F(Reconnecting, WhatNeverLeftIsKnownNotToHaveHappened) {
  server.kill();
  const Error error = admin.call(one_more_unit(), 300ms).error();
  EXPECT_EQ(error.code, Code::Unavailable);
  poll_until(admin, [&] { return admin.absent_at().has_value(); });
  server.start();
  expect_each_applied_once(0);
}

}  // namespace
}  // namespace sluice::test
