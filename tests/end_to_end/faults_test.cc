#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>

#include "engine/model/limits.h"
#include "net/client/client.h"
#include "tests/support/builders.h"
#include "tests/support/server.h"

namespace sluice::test {
namespace {

client::Client patient_client(const std::string& address, bool reconnect = true) {
  return client::Client::connect({address, patience, reconnect}).value();
}

// Submits units with many requests in flight, and follows every change.
class Submitter {
 public:
  explicit Submitter(client::Client client) : client_(std::move(client)) {
    followed_ = client_.transact(working_queue(cluster_queue("q").cpu(100))).value().revision;
    const auto follow = [this](std::span<const client::Event> events) {
      for (const client::Event& event : events) {
        gaps_ += event.revision == next(followed_) ? 0 : 1;
        followed_ = event.revision;
      }
    };
    client_.watch({.after = followed_},
                  {.on_events = follow, .on_end = [this](const Error&) { watching_ = false; }});
  }

  void fill_pipe() {
    while (sent_ - answered_ < 256) send();
    client_.poll(Duration{});
  }

  // Returns with requests still in flight.
  void go_on_for(std::size_t answers) {
    for (const std::size_t goal = answered_ + answers; answered_ < goal;) {
      if (answered_ < sent_) client_.poll();
      fill_pipe();
    }
  }

  // Awaits every answer, and checks that the watch has had every change up to the last.
  void finish() {
    while (answered_ < sent_ || (watching_ && followed_ < newest_)) client_.poll();
    EXPECT_GE(followed_, newest_);
    EXPECT_EQ(gaps_, 0);
  }

  std::set<std::string> accepted;
  std::map<std::string, Code> failed;

 private:
  void send() {
    const std::string name = "u" + std::to_string(sent_++);
    client_.send(api::Transact{{{create(unit(name).cpu(1))}}},
                 [this, name](const Result<api::Receipt>& receipt) {
                   ++answered_;
                   if (!receipt) {
                     failed[name] = receipt.error().code;
                     return;
                   }
                   accepted.insert(name);
                   newest_ = std::max(newest_, receipt->revision);
                 });
  }

  client::Client client_;
  std::size_t sent_ = 0;
  std::size_t answered_ = 0;
  Revision newest_{};
  Revision followed_{};
  int gaps_ = 0;
  bool watching_ = true;
};

std::set<std::string> stored_units(const std::string& address) {
  const api::Page all = patient_client(address).list({.kind = Kind::Unit}).value();
  std::set<std::string> names;
  for (const ObjectPtr& object : all.objects) names.insert(object->key().name.str());
  return names;
}

TEST(Faults, KillsUnderLoadLoseNothingRepeatNothingAndLeaveNoGap) {
  Server server;
  Submitter submitter(patient_client(server.address()));
  for (std::size_t kills = 0; kills < 8; ++kills) {
    submitter.go_on_for(500 + 333 * kills);
    server.restart();
  }
  submitter.finish();
  EXPECT_THAT(submitter.failed, testing::IsEmpty());
  EXPECT_TRUE(stored_units(server.address()) == submitter.accepted);
}

TEST(Faults, TerminationUnderLoadAnswersEveryRequestThatItApplied) {
  Server server;
  Submitter submitter(patient_client(server.address(), false));
  submitter.go_on_for(2000);
  server.process().signal(SIGTERM);
  while (submitter.failed.empty()) submitter.go_on_for(1);
  submitter.finish();
  const Exit exit = server.process().wait();
  EXPECT_EQ(exit.code, 0) << exit;

  server.start();
  EXPECT_TRUE(stored_units(server.address()) == submitter.accepted);
}

void limit_file_size(int pid, rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  ASSERT_EQ(prlimit(pid, RLIMIT_FSIZE, &limit, nullptr), 0);
}

TEST(Faults, WhileWritesFailTheServerIsUnreadyAndAfterwardsItGoesOn) {
  Server server;
  Submitter submitter(patient_client(server.address()));
  submitter.go_on_for(1000);
  submitter.finish();
  limit_file_size(server.process().pid(), 1);
  submitter.fill_pipe();
  server.process().await_err("cannot recover yet");
  const api::ServerStatus status = client::Client::probe({server.address()}).value();
  EXPECT_EQ(status.state, api::ServerState::Recovering);
  EXPECT_THAT(status.reason, testing::HasSubstr("File too large"));

  limit_file_size(server.process().pid(), RLIM_INFINITY);
  server.process().await_err("recovered");
  submitter.go_on_for(1000);
  submitter.finish();
  EXPECT_THAT(submitter.failed, testing::IsEmpty());
  EXPECT_TRUE(stored_units(server.address()) == submitter.accepted);
}

// The command, with a small file system on `directory` that only it can see.
Arguments on_small_disk(const std::string& directory, const Arguments& command) {
  Arguments all{"unshare", "--map-root-user",
                "--mount", "sh",
                "-c",      R"(mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@")",
                directory};
  all.insert(all.end(), command.begin(), command.end());
  return all;
}

TEST(Faults, OnADiskThatFillsWorkCanStillEndAndWithSpaceAllResumes) {
  const TemporaryDirectory disk;
  if (!run(on_small_disk(disk.path(), {"true"})).ok()) GTEST_SKIP() << "mounting is not allowed";
  const TemporaryDirectory elsewhere;
  const std::string address = "unix:" + elsewhere / "socket";
  Process server(on_small_disk(
      disk.path(), sluice_command({"serve", "--data", disk / "data", "--socket", address})));
  server.await_err(" ready ");
  client::Client client = patient_client(address);
  ASSERT_TRUE(client.perform(create(unit("early"))));

  const std::string filler = "/proc/" + std::to_string(server.pid()) + "/root" + disk / "filler";
  std::ofstream(filler) << std::string(64 * limits::mib, 'x');
  std::set<std::string> accepted;
  std::mt19937 random;
  std::string noise(50'000, 0);  // The store would compress anything else.
  Result<api::OperationReceipt> created;
  for (int count = 0; created; ++count) {
    ASSERT_LT(count, 2000);
    const std::string name = "u" + std::to_string(count);
    std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
    created =
        client.perform(create(unit(name).with([&](UnitSpec& spec) { spec.payload = noise; })));
    if (created) accepted.insert(name);
  }
  EXPECT_THAT(created.error().message, testing::HasSubstr("disk is full"));
  EXPECT_TRUE(client.perform({unit_key("early"), op::Delete{}}));

  std::filesystem::remove(filler);
  EXPECT_TRUE(client.perform(create(unit("late"))));
  accepted.insert("late");
  EXPECT_TRUE(std::ranges::includes(stored_units(address), accepted));
}

}  // namespace
}  // namespace sluice::test
