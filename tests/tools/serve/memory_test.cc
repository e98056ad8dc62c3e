#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "engine/model/limits.h"
#include "net/client/client.h"
#include "tests/support/builders.h"
#include "tests/support/eventually.h"
#include "tests/support/footprint.h"
#include "tests/support/kube_api.h"
#include "tools/serve/process_memory.h"

namespace sluice::test {
namespace {

using limits::mib;
using testing::HasSubstr;

constexpr std::size_t large_payload_bytes = 1'000'000;
// Annotations stay in memory, and payloads do not.
constexpr std::size_t large_note_bytes = 250'000;

class MemoryLimit : public testing::Test {
 protected:
  void SetUp() override {
    if (sanitized) GTEST_SKIP() << "a sanitizer takes memory of its own";
  }

  void start(const std::string& limit) {
    server.emplace(Arguments{"--max-memory", limit});
    connect();
    ASSERT_TRUE(client->transact(working_queue(cluster_queue("q").cpu(1))));
  }

  void connect() { client = client::Client::connect({.server = server->address()}).value(); }

  void relaunch_with(const Arguments& flags) {
    server->flags() = flags;
    server->launch();
  }

  // It is like no other, and does not compress.
  std::string next_text(std::size_t bytes) {
    while (noise.size() < bytes) noise += static_cast<char>('0' + random() % 64);
    return std::to_string(count) + noise.substr(0, bytes);
  }

  UnitBuilder next_unit(std::size_t note_bytes) {
    UnitBuilder made = unit(name_of(count++)).cpu(1);
    return note_bytes > 0 ? made.annotation("note", next_text(note_bytes)) : made;
  }

  UnitBuilder next_carrier() {
    return next_unit(0).with(
        [&](UnitSpec& spec) { spec.payload = next_text(large_payload_bytes); });
  }

  // Submits `batch` at a time until the objects' share is used up, and returns that refusal.
  Error fill(std::size_t note_bytes, int batch = 1) {
    while (true) {
      Transaction transaction;
      for (int i = 0; i < batch; ++i)
        transaction.operations.push_back(create(next_unit(note_bytes)));
      const Result<api::Receipt> receipt = client->transact(transaction);
      if (receipt) continue;
      count -= batch;
      if (receipt.error().message.find("it holds over") == std::string::npos)
        return receipt.error();
    }
  }

  void do_to_all(const Action& action) {
    for (int done = 0; done < count;) {
      Transaction transaction;
      for (; done < count && transaction.operations.size() < 500; ++done) {
        transaction.operations.emplace_back(unit_key(name_of(done)), action);
      }
      client->transact(transaction).value();
    }
  }

  double metric(const std::string& name) const {
    const std::string text =
        server->connect()->call(http::format_request("GET", "/metrics")).value().body;
    return std::stod(text.substr(text.find('\n' + name + ' ') + name.size() + 1));
  }

  std::size_t peak() { return peak_resident_bytes(server->process().pid()); }
  static std::string name_of(int number) { return "u" + std::to_string(number); }

  std::optional<KubeServer> server;
  std::optional<client::Client> client;
  std::minstd_rand random;
  std::string noise;
  int count = 0;
};

TEST_F(MemoryLimit, RefusesGrowthOnBothApisWhileWorkEndsAndRecoversByItself) {
  start("256Mi");
  const Error refusal = fill(large_note_bytes);
  EXPECT_EQ(refusal.code, Code::Unavailable);
  EXPECT_THAT(refusal.message, HasSubstr("raise --max-memory from 256Mi"));
  EXPECT_GT(count, 100);
  server->process().await_err("short of memory");
  fill(10'000);
  fill(0);

  const Answer posted = server->post(workloads, workload("name: more"));
  EXPECT_EQ(posted.status, 503);
  EXPECT_EQ(posted["details.retryAfterSeconds"], "1");
  EXPECT_THAT(posted["message"], HasSubstr("short of memory"));
  const auto annotate = [&](std::size_t bytes) {
    const std::string patch = "metadata: {annotations: {a: " + std::string(bytes, 'x') + "}}";
    return server->merge(workloads + "/" + name_of(count - 2), patch).status;
  };
  EXPECT_EQ(annotate(100'000), 503);
  EXPECT_EQ(annotate(10), 200);
  EXPECT_EQ(metric("sluice_memory_limit_bytes"), 256 * mib);
  EXPECT_GT(metric("sluice_object_memory_bytes") / metric("sluice_object_memory_limit_bytes"),
            0.99);
  EXPECT_GE(metric("sluice_memory_refusals_total"), 5);

  EXPECT_TRUE(client->get(unit_key("u0")));
  do_to_all(op::Finish{.message = std::string(10'000, 'x')});
  do_to_all(op::Delete{});
  EXPECT_LT(metric("sluice_object_memory_bytes"), 20'000);
  EXPECT_TRUE(eventually([&] { return client->perform(create(next_unit(1000))).has_value(); }));
  EXPECT_LT(peak(), 256 * mib);
}

TEST_F(MemoryLimit, HoldsWhileManyClientsPipelineLargePayloadsAndDeletions) {
  start("256Mi");
  fill(large_note_bytes);
  const Box<Definition> large = next_carrier();
  std::vector<client::Client> clients;
  int open = 0;
  for (int index = 0; index < 8; ++index) {
    client::Client& each = clients.emplace_back(
        client::Client::connect({.server = server->address(), .timeout = wait_limit}).value());
    const Key key = unit_key(name_of(index));
    for (int round = 0; round < 25; ++round, ++open) {
      Box<Definition> again = large;
      again.edit().key = key;
      each.send(api::Transact{{{{key, op::Delete{}}}}}, [](const Result<api::Receipt>&) {});
      each.send(api::Transact{{{create(again)}}}, [&](const Result<api::Receipt>& receipt) {
        --open;
        EXPECT_TRUE(receipt || receipt.error().code == Code::Unavailable)
            << receipt.error().message;
      });
    }
  }
  while (open > 0) {
    for (client::Client& each : clients) each.poll(std::chrono::milliseconds(1));
  }
  EXPECT_LT(peak(), 256 * mib);
}

TEST_F(MemoryLimit, FreedMemoryGoesBackWithoutAnotherRequest) {
  start("256Mi");
  fill(large_note_bytes);
  const std::size_t full = resident_bytes(server->process().pid());
  do_to_all(op::Delete{});
  EXPECT_TRUE(
      eventually([&] { return resident_bytes(server->process().pid()) < full - 60 * mib; }));
}

TEST_F(MemoryLimit, AStoreFullOfSmallUnitsStartsWithinItAndWithItsFiles) {
  start("128Mi");
  EXPECT_EQ(fill(0, 250).code, Code::Unavailable);
  fill(0);
  const double counted = metric("sluice_object_memory_bytes");
  EXPECT_LT(peak(), 128 * mib);
  server->kill();

  const std::string file = server->directory() / "flavor.yaml";
  std::ofstream(file) << "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: "
                         "{name: new, annotations: {a: "
                      << std::string(10'000, 'x') << "}}}";
  relaunch_with({"--max-memory", "128Mi", "--http", "127.0.0.1:0", "--apply", file});
  server->await_ready();
  connect();
  EXPECT_TRUE(client->get(key_of(Kind::ResourceFlavor, "new")));
  EXPECT_NEAR(metric("sluice_object_memory_bytes"), counted, 20'000);
  EXPECT_FALSE(client->perform(create(next_unit(0))));
  EXPECT_LT(peak(), 128 * mib);
}

TEST_F(MemoryLimit, AStartThatCannotFitSaysWhatItNeeds) {
  start("256Mi");
  fill(large_note_bytes);
  server->kill();
  relaunch_with({"--max-memory", "128Mi"});
  const Exit exit = server->process().wait();
  EXPECT_EQ(exit.code, 1);
  const std::string advice = "it needs --max-memory ";
  ASSERT_THAT(exit.err, HasSubstr("does not fit in 128 MiB of memory; " + advice));
  const std::size_t needed = std::stoul(exit.err.substr(exit.err.find(advice) + advice.size()));
  EXPECT_LE(needed, 256);

  relaunch_with({"--max-memory", std::to_string(needed) + "Mi"});
  server->await_ready();
  EXPECT_LT(peak(), needed * mib);
}

TEST_F(MemoryLimit, FinishedUnitsTakeNoneOfIt) {
  start("256Mi");
  fill(large_note_bytes);
  do_to_all(op::Finish{});
  EXPECT_LT(metric("sluice_object_memory_bytes"), 20'000);
  server->kill();
  relaunch_with({"--max-memory", "128Mi"});
  server->await_ready();
  connect();
  EXPECT_TRUE(client->get(unit_key("u0")));
  EXPECT_LT(peak(), 128 * mib);
}

TEST_F(MemoryLimit, PayloadsMayAddUpToMoreThanIt) {
  start("256Mi");
  while (count < 300) ASSERT_TRUE(client->perform(create(next_carrier())));
  EXPECT_LT(peak(), 256 * mib);
  server->kill();
  relaunch_with({"--max-memory", "256Mi"});
  server->await_ready();
  connect();
  count = 1;
  EXPECT_TRUE(client->get(unit_key("u0")).value()->spec_as<UnitSpec>().payload ==
              next_text(large_payload_bytes));
  EXPECT_LT(peak(), 256 * mib);
}

TEST(MaxMemory, ASizeWithoutItsUnitIsRefused) {
  const TemporaryDirectory directory;
  const Exit exit =
      run(sluice_command({"serve", "--data", directory / "data", "--max-memory", "512"}));
  EXPECT_EQ(exit.code, 2);
  EXPECT_THAT(exit.err, HasSubstr("must be 64Mi or more"));
}

TEST(MaxMemory, DefaultsToTheLeastLimitOfTheControlGroups) {
  const TemporaryDirectory directory;
  const std::string root = directory / "root";
  const auto put = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
    std::ofstream(root + name) << text << '\n';
  };
  const std::size_t machine = available_memory(root);
  EXPECT_GT(machine, 100 * mib);

  put("/proc/self/cgroup", "0::/pod/container");
  put("/sys/fs/cgroup/pod/container/memory.max", "max");
  EXPECT_EQ(available_memory(root), machine);
  put("/sys/fs/cgroup/pod/memory.max", "3000");
  EXPECT_EQ(available_memory(root), 3000);

  put("/proc/self/cgroup", "0::/");
  put("/sys/fs/cgroup/memory.max", "2000");
  EXPECT_EQ(available_memory(root), 2000);

  put("/proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/unseen");
  put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "1000");
  EXPECT_EQ(available_memory(root), 1000);
}

}  // namespace
}  // namespace sluice::test
