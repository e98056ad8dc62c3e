// An answer that is longer than a page is whole, or says that it is not.

#include <atomic>
#include <thread>

#include "tests/support/command_line.h"
#include "tests/support/connected.h"
#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

class LongAnswers : public testing::Test {
 protected:
  LongAnswers() { server_.create_queue(1); }

  static std::string name_of(int index) { return "u" + std::to_string(index); }

  // They are too large for the queue, so they wait.
  void submit(int count, std::size_t payload_bytes = 0) {
    const std::string payload(payload_bytes, 'x');
    const std::size_t batch = payload_bytes > 0 ? 1 : 5000;
    std::vector<Operation> creations;
    for (int index = 0; index < count; ++index) {
      creations.push_back(create(
          unit(name_of(index)).cpu(2).with([&](UnitSpec& spec) { spec.payload = payload; })));
      if (creations.size() == batch || index + 1 == count) {
        must(client_.transact({std::exchange(creations, {})}));
      }
    }
  }

  // Expects units of consecutive numbers, and returns the last number.
  static int last_of_run(const Exit& printed, std::optional<int> first) {
    const codec::Json list = must(codec::parse_json(printed.out));
    int next = first.value_or(std::stoi(at(list, "items.0.name").substr(1)));
    for (const codec::Json& item : list["items"].items()) {
      if (at(item, "name") != name_of(next++)) throw std::runtime_error("no " + name_of(next - 1));
    }
    return next - 1;
  }

  Exit positions(const std::string& options) const {
    return server_.sluice(words("get positions q -o json " + options));
  }

  KubeServer server_;
  client::Client client_ = connect_to(server_.address());
};

TEST_F(LongAnswers, PositionsReachTheLimitAndSayIfMoreWait) {
  submit(5000);
  const Exit all = positions("--limit 5000");
  EXPECT_EQ(last_of_run(all, 0), 4999);
  EXPECT_EQ(all.err, "");
  EXPECT_EQ(last_of_run(positions("--offset 1500 --limit 1000000"), 1500), 4999);
  EXPECT_EQ(last_of_run(positions("--offset 7 --limit 1"), 7), 7);
  const Exit first = positions("");
  EXPECT_EQ(last_of_run(first, 0), 999);
  EXPECT_TRUE(has(first.err, "--limit shows more"));
}

TEST_F(LongAnswers, PositionsOfLargeUnitsAreAllThere) {
  submit(12, 1'000'000);
  EXPECT_EQ(last_of_run(positions(""), 0), 11);
}

TEST_F(LongAnswers, NoPositionIsSkippedWhileTheLineMovesUp) {
  submit(10'000);
  std::atomic<bool> printed = false;
  // They stay within the first page, so whatever follows the first unit that is shown must be.
  const std::jthread mover([&] {
    for (int index = 0; index < 900 && !printed; ++index) {
      must(client_.perform({unit_key(name_of(index)), op::Delete{}}));
    }
  });
  const Exit moving = positions("--limit 10000");
  printed = true;
  EXPECT_EQ(last_of_run(moving, std::nullopt), 9999);
}

TEST_F(LongAnswers, PendingWorkloadsSayWhenTheyAreCut) {
  const std::string pending =
      "/apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/q/pendingworkloads";
  submit(100'001);
  const Answer first = server_.get(pending);
  EXPECT_EQ(first.body["items"].items().size(), 1000U);
  EXPECT_TRUE(has(std::string(first.message.header("warning")), "more than 1000 units wait"));
  EXPECT_EQ(server_.get(pending + "?limit=5").message.header("warning"), "");
  EXPECT_EQ(server_.get(pending + "?limit=200000").status, 400);
  EXPECT_EQ(server_.get(pending + "?limit=200000&offset=99999").names(), "u99999 u100000");
}

TEST_F(LongAnswers, DescribeSaysWhenItLeavesHistoryOut) {
  submit(1);
  EXPECT_TRUE(has(server_.sluice({"describe", "u0"}).out, "\nHistory:\n"));
  for (int round = 0; round < 11; ++round) {
    must(client_.perform({unit_key("u0"), op::Suspend{}}));
    must(client_.perform({unit_key("u0"), op::Resume{}}));
  }
  EXPECT_TRUE(has(server_.sluice({"describe", "u0"}).out, "`sluice history` has more"));
}

TEST_F(LongAnswers, AWriteNamesTheObjectsThatItsReceiptHasNoRoomFor) {
  submit(70, 1'000'000);
  Arguments command = words("suspend -o name");
  for (int index = 0; index < 70; ++index) command.push_back(name_of(index));
  const Exit exit = server_.sluice(command);
  EXPECT_TRUE(exit.ok()) << exit;
  EXPECT_TRUE(has(exit.out, "u0\n"));
  EXPECT_TRUE(has(exit.err, "u69 suspended, but the answer has no room"));
}

}  // namespace
}  // namespace sluice::test
