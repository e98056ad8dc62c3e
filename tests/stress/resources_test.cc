#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/stress/bystander.h"
#include "tests/stress/submitters.h"
#include "tests/support/clean_stop.h"
#include "tests/support/footprint.h"
#include "tests/support/shortage.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;

void expect_to_go_on_with_nothing_lost(Server& server, Submitter& submitter) {
  submitter.go_on_for(1000);
  submitter.finish();
  EXPECT_THAT(submitter.failures, IsEmpty());
  EXPECT_THAT(stored_units(server), testing::ContainerEq(submitter.expected.units()));
}

TEST(Disk, WhileWritesFailTheServerSaysSoAndAfterwardsItsClientsLearnEveryOutcome) {
  KubeServer server;
  Submitter submitter(server);
  for (std::size_t round = 0; round < sized(1, 20); ++round) {
    submitter.go_on_for(500);
    submitter.finish();
    const rlim_t before = limit_resource(server, RLIMIT_FSIZE, 1);
    submitter.fill_pipe();
    server.process().await_err("cannot recover yet");
    const api::ServerStatus status = must(client::Client::probe({server.address()}));
    EXPECT_EQ(status.state, api::ServerState::Recovering);
    EXPECT_THAT(status.reason, HasSubstr("File too large"));
    EXPECT_EQ(server.get("/readyz").status, 503);
    EXPECT_EQ(server.get("/livez").status, 200);

    limit_resource(server, RLIMIT_FSIZE, before);
    server.process().await_err("recovered at");
    expect_to_go_on_with_nothing_lost(server, submitter);
  }
  stop_and_verify(server);
}

// Gives the directory that follows --data a small file system, which only the command can see.
const Arguments on_small_disk{
    "unshare", "--map-root-user",
    "--mount", "sh",
    "-c",      R"(mkdir -p "$3" && mount -t tmpfs -o size=128m tmpfs "$3" && exec "$0" "$@")"};

TEST(Disk, OnceItIsFullWorkCanStillEndAndWithSpaceAllResumes) {
  if (!run({"unshare", "--map-root-user", "--mount", "true"}).ok()) {
    GTEST_SKIP() << "mounting is not allowed";
  }
  KubeServer server({"--max-history", "4Mi"}, on_small_disk);
  const std::string filler =
      fmt::format("/proc/{}/root{}/filler", server.process().pid(), server.data());
  client::Client client = connect_to(server.address());
  const std::size_t rounds = sized(1, 20);
  std::size_t created = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    Names accepted{"early"};
    must(client.perform(create(unit("early"))));
    const std::string block(limits::mib, 'x');
    for (std::ofstream file(filler); file << block;) {
    }

    for (;;) {
      ASSERT_LT(accepted.size(), 1000);
      const std::string name = fmt::format("u{}", created++);
      const auto answer = client.perform(create(heavy_unit(name, 200 * limits::kib)));
      if (!answer) {
        EXPECT_THAT(answer.error().message, HasSubstr("disk is full"));
        break;
      }
      accepted.insert(name);
    }
    server.process().await_err("is nearly full");
    EXPECT_THAT(server.post(workloads, workload("name: a"))["message"], HasSubstr("disk is full"));
    must(client.perform({unit_key("early"), op::Delete{}}));
    accepted.erase("early");

    std::filesystem::remove(filler);
    must(client.perform(create(unit("late"))));
    accepted.insert("late");
    ASSERT_THAT(stored_units(server), testing::ContainerEq(accepted));
    for (const std::string& name : accepted) must(client.perform({unit_key(name), op::Delete{}}));
  }
  print_figure(rounds, " times filled and freed");
  EXPECT_TRUE(server.stop().ok());
}

// Until too much waits for the disk, a write is taken, and answered only if no commit is ahead.
http::Message first_refused_write(const KubeServer& server) {
  for (const auto end = std::chrono::steady_clock::now() + wait_limit;
       std::chrono::steady_clock::now() < end;) {
    const std::unique_ptr<http::Client> connection = server.connect();
    must(connection->send(http_request_for({"missing", true})));
    if (!has_input(connection->descriptor(), 200ms)) continue;
    http::Message answer = must(connection->receive());
    if (answer.status != 404) return answer;
  }
  throw std::runtime_error("no write was refused");
}

TEST(Disk, WhileItStallsNothingIsAnsweredMemoryIsBoundedAndNoLeaseEnds) {
  if (sanitized) GTEST_SKIP() << "it needs a preloaded library";
  const StallingDisk disk;
  KubeServer server({}, disk.launcher());
  client::Client worker = connect_to(server.address());
  must(worker.transact(working_queue(cluster_queue("q").cpu(1))));
  must(worker.perform(create(unit("held").claimable())));
  const api::Receipt claim =
      must(worker.call(api::ClaimNext{unit_key("held"), {"me", full_size() ? Duration(10s) : 1h}}));

  disk.stall();
  const std::size_t writes = sized(96, 512);
  std::atomic<std::size_t> answered = 0;
  const std::jthread flood([&] {
    client::Client client = connect_to(server.address());
    for (std::size_t index = 0; index < writes; ++index) {
      client.send(api::Transact{{{upsert(heavy_unit("big", limits::mib - index))}}},
                  [&](const Result<api::Receipt>& receipt) {
                    EXPECT_TRUE(receipt) << to_string(receipt.error());
                    ++answered;
                  });
    }
    while (answered < writes) client.poll();
  });
  server.process().await_err("the disk has stalled");
  const Revision head = must(client::Client::probe({server.address()})).head;
  EXPECT_THAT(first_refused_write(server).body, HasSubstr("waiting for the disk"));
  EXPECT_EQ(server.get("/livez").status, 200);

  std::optional<Result<Phase>> renewed;
  worker.send(api::Renew{unit_key("held"), claim.results.at(0).epoch},
              [&](Result<Phase> phase) { renewed = std::move(phase); });
  worker.poll(full_size() ? Duration(30s) : Duration{});
  EXPECT_EQ(answered, 0);
  EXPECT_EQ(must(client::Client::probe({server.address()})).head, head);
  const std::size_t peak = in_mib(peak_resident_bytes(server.process().pid()));
  print_figure(writes, " MiB of writes offered; peak memory during the stall: ", peak, " MiB");
  EXPECT_LT(peak, 192);

  disk.resume();
  poll_until(worker, [&] { return renewed.has_value(); });
  EXPECT_TRUE(*renewed) << to_string(renewed->error());
}

TEST(Descriptors, ConnectionsLeaveEnoughForTheStoreAndTheRestAreToldWhy) {
  KubeServer server({}, {"prlimit", "--nofile=256"});
  Bystander bystander(server);
  client::Client admin = connect_to(server.address());
  std::deque<Peer> peers;
  for (;;) {
    ASSERT_LT(peers.size(), 128);
    Peer& peer = peers.emplace_back(server.address());
    peer.send(frame(1, protocol::Hello{}));
    const protocol::Response response = peer.next_response().response;
    if (const auto* refusal = std::get_if<protocol::Failure>(&response)) {
      EXPECT_THAT(refusal->error.message, HasSubstr("too few file descriptors"));
      break;
    }
  }
  // The store may close a file at any time, which makes room for one more.
  std::vector<std::unique_ptr<http::Client>> http_peers;
  for (Result<http::Message> answer; answer->status != 429;) {
    ASSERT_LT(http_peers.size(), 16);
    answer = must(
        http_peers.emplace_back(server.connect())->call(http::format_request("GET", "/livez")));
  }
  while (http_peers.size() < 300) http_peers.push_back(server.connect());

  // Enough for the store to need new files.
  for (std::size_t index = 0; index < sized(40, 400); ++index) {
    must(admin.perform(upsert(heavy_unit("big", limits::mib - index))));
  }
  bystander.await_rounds(2);
  EXPECT_THAT(server.process().err(), testing::Not(HasSubstr("not ready")));

  peers.clear();
  http_peers.clear();
  poll_until(admin, [&] { return client::Client::probe({server.address()}).has_value(); });
}

TEST(Descriptors, WithNoneLeftAtAllTheServerSaysSoAndResumesWhenThereAreSome) {
  if (sanitized) GTEST_SKIP() << "a sanitizer needs descriptors of its own";
  KubeServer server;
  Submitter submitter(server);
  submitter.go_on_for(100);
  submitter.finish();
  const rlim_t before = limit_resource(server, RLIMIT_NOFILE, 3);
  Peer waiting(server.address());
  submitter.fill_pipe();
  EXPECT_THAT(server.process().await_err("not ready"), HasSubstr("Too many open files"));
  server.process().await_err("cannot recover yet");

  limit_resource(server, RLIMIT_NOFILE, before);
  server.process().await_err("recovered at");
  EXPECT_EQ(waiting.greet().status.state, api::ServerState::Ready);
  expect_to_go_on_with_nothing_lost(server, submitter);
  stop_and_verify(server);
}

}  // namespace
}  // namespace sluice::test
