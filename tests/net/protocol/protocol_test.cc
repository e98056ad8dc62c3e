#include <gmock/gmock.h>

#include <set>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "net/protocol/frame.h"
#include "net/protocol/framing.h"
#include "net/protocol/requests.h"
#include "net/protocol/responses.h"
#include "storage/codec/record.h"
#include "tests/support/builders.h"

namespace sluice::protocol {
namespace {

using namespace std::chrono_literals;
using namespace test;

std::string table_of(const std::vector<std::uint32_t>& entries) {
  return {reinterpret_cast<const char*>(entries.data()), entries.size() * 4};
}

std::string frame_of(const Request& request) {
  std::string frame;
  EXPECT_TRUE(append_request(frame, 7, request));
  return frame;
}

std::vector<Operation> every_operation() {
  const Key key = unit_key("a");
  const Box<Definition> definition = unit("a").cpu(2).label("x", "y");
  UnitStatus status;
  status.conditions = {{.type = "Seen", .status = Truth::True}};
  return {
      {key, op::Create{definition, true, Claim{"me", 5s, true}}},
      {key, op::Apply{definition, true}},
      {key, op::Update{definition}, {Revision{3}, Uid{4, 5}, Revision{6}}},
      {key, op::UpdateStatus{status, List<FieldManager>{{.name = "kubectl"}}}},
      {key, op::Delete{}, {.revision = Revision{}}},
      {key, op::Require{}},
      {key, op::Finish{"Failed", "out of mémoire", true, std::string("\0\xff", 2)}},
      {key, op::Fail{"no disk", true, true}},
      {key, op::Retry{{"a", "b"}}},
      {key, op::Evict{"make room"}},
      {key, op::Release{true}},
      {key, op::Suspend{true, true}},
      {key, op::Resume{}},
      {key, op::SetCondition{status.conditions[0]}},
      {key, op::Reserve{{.cluster_queue = "gpus"}}},
      {key, op::SetCheck{{.name = "nodes", .state = CheckVerdict::Ready}}},
      {key, op::SetReclaimable{{"main", 2}}},
      {key, op::Claim{"worker", 9s}},
      {key, op::Undelete{Uid{4, 5}}},
  };
}

std::vector<Request> every_request() {
  const Key key = unit_key("a");
  const Filter filter{.kind = Kind::Unit, .ns = "team", .queue = "q"};
  return {
      api::GetStatus{},
      Hello{1, {1, 2}, Resume{{3, 4}, Revision{5}, {{6, true}, {7, false}}}, "secret"},
      api::Transact{{every_operation(), true}, true},
      api::Get{key, Timestamp(5s)},
      api::ListPage{filter, Revision{9}, key, 10},
      api::Watch{filter, Revision{}, false, true},
      api::Watch{.snapshot = true},
      api::Wait{key, Phase::Admitted, 0s},
      api::Wait{key, api::ConditionGoal{"Seen", Truth::False}},
      api::Wait{key, api::DeletionGoal{}, 3s},
      api::ClaimNext{key, {"worker", 1s}, 2s, 7},
      api::Renew{key, Revision{8}, true},
      api::Positions{key, 5, 6},
      api::History{key, Revision{4}, 3},
      api::Deletions{filter, Timestamp(5s), true},
      api::Backup{"/some/where"},
      api::Usage{{Timestamp(1s), Timestamp(2s), UsageGrouping::Namespace, {"a", "b"}}},
      api::Explain{key, true},
      api::Estimate{key},
      api::WhatIf{{{make_object(key).definition, make_object(key).definition}, {}}},
      Cancel{},
  };
}

TEST(Framing, WaitsForTheWholeFrame) {
  const std::string frame = table_of({1, 1, 2, 0}) + std::string(24, 'x');
  for (std::size_t size = 0; size < frame.size(); ++size) {
    EXPECT_EQ(frame_size(std::string_view(frame).substr(0, size), 40).value(), 0) << size;
  }
  EXPECT_EQ(frame_size(frame + "more", 40).value(), 40);
}

TEST(Framing, RefusesFromTheTableAlone) {
  EXPECT_EQ(frame_size(table_of({0xffffffff}), 64).error().code, Code::Malformed);
  EXPECT_EQ(frame_size(table_of({512}), 1 << 20).error().code, Code::Malformed);
  EXPECT_EQ(frame_size(table_of({511}), 1 << 20).value(), 0);
  EXPECT_EQ(frame_size(table_of({0, 8}), 64).error().code, Code::TooLarge);
  EXPECT_EQ(frame_size(table_of({2, 0x80000000, 0x80000000}), 64).error().code, Code::TooLarge);
  EXPECT_THAT(frame_size("GET / HTTP/1.1\r\n", 64).error().message,
              testing::HasSubstr("not sluice's native protocol"));
}

TEST(Requests, ReadBackAsTheyWereWritten) {
  ASSERT_EQ(every_operation().size(), std::variant_size_v<Action>);
  std::set<std::size_t> covered;
  for (const Request& request : every_request()) {
    covered.insert(request.index());
    const std::string frame = frame_of(request);
    const auto [id, read] = read_request(frame);
    ASSERT_TRUE(read) << request.index() << ": " << to_string(read.error());
    EXPECT_EQ(id, 7);
    EXPECT_EQ(read->index(), request.index());
    EXPECT_TRUE(frame_of(*read) == frame) << request.index();
  }
  // A table is compared with the schema when it is first used, so each must be used here.
  EXPECT_EQ(covered.size(), std::variant_size_v<Request>);
}

// As another language's client would see them.
TEST(Tables, AgreeWithTheGeneratedCode) {
  const std::string hello_frame =
      frame_of(Hello{9, {1, 2}, Resume{{3, 4}, Revision{5}, {{6, true}}}, "secret"});
  auto hello_message = open_frame(hello_frame);
  const auto hello = hello_message.getRoot<schema::Request>().getHello();
  EXPECT_EQ(hello.getVersion(), 9);
  EXPECT_EQ(view_of(hello.getToken()), "secret");
  EXPECT_EQ(hello.getResume().getUnanswered()[0].getId(), 6);

  const std::string query_frame = frame_of(api::Usage{{.namespaces = {"a"}}});
  auto query_message = open_frame(query_frame);
  const auto query = query_message.getRoot<schema::Request>().getUsage();
  EXPECT_TRUE(query.getUntil().isNow());
  EXPECT_EQ(view_of(query.getNamespaces()[0]), "a");

  std::string report_frame;
  append_response(report_frame, 1, UsageReport{.totals = {{"a", "q", {{"cpu", 1.5}}}}});
  auto report_message = open_frame(report_frame);
  const auto report = report_message.getRoot<schema::Response>().getUsage();
  EXPECT_EQ(report.getTotals()[0].getResources()[0].getHours(), 1.5);
}

TEST(Requests, MayHaveAnyPathWithoutANulAndAnyRangeOfUsage) {
  const auto read = [](const Request& request) { return read_request(frame_of(request)).request; };
  EXPECT_EQ(std::get<api::Backup>(read(api::Backup{"/\xff"}).value()).directory, "/\xff");
  EXPECT_EQ(read(api::Backup{std::string("/a\0b", 4)}).error().field, "directory");
  EXPECT_TRUE(read(api::Usage{{.until = Timestamp::max()}}));
}

TEST(Requests, KeepAZeroApartFromNone) {
  const auto read = [](const Request& request) { return read_request(frame_of(request)).request; };
  EXPECT_EQ(std::get<api::Wait>(*read(api::Wait{.timeout = 0s})).timeout, 0s);
  EXPECT_EQ(std::get<api::Wait>(*read(api::Wait{})).timeout, std::nullopt);
  const Transaction transaction =
      std::get<api::Transact>(*read(api::Transact{{every_operation()}})).transaction;
  EXPECT_EQ(transaction.operations[4].precondition.revision, Revision{});
  EXPECT_EQ(transaction.operations[5].precondition.revision, std::nullopt);
}

TEST(Requests, AFaultNamesItsOperation) {
  const std::vector<std::pair<Operation, std::string>> faults = {
      {{unit_key("a"), op::Evict{"\xff"}}, "evict.message"},
      {{unit_key("b"), op::Update{unit("a")}}, "key"},
  };
  for (const auto& [operation, field] : faults) {
    const auto [id, read] = read_request(frame_of(api::Transact{{{create(unit("c")), operation}}}));
    EXPECT_EQ(id, 7);
    EXPECT_EQ(read.error().field, field);
    EXPECT_EQ(read.error().operation, 1);
  }
}

TEST(Requests, HaveALimitOnOperationsAndOnBytes) {
  api::Transact request;
  request.transaction.operations.resize(limits::transaction_operations_max,
                                        {unit_key("a"), op::Delete{}});
  EXPECT_TRUE(read_request(frame_of(request)).request);
  request.transaction.operations.emplace_back(unit_key("a"), op::Delete{});
  EXPECT_EQ(read_request(frame_of(request)).request.error().code, Code::TooLarge);

  std::string out;
  const api::Backup huge{std::string(limits::request_bytes_max, 'x')};
  EXPECT_EQ(append_request(out, 1, huge).error().code, Code::TooLarge);
  EXPECT_EQ(out, "");
}

TEST(Requests, AnyChangedByteGivesARequestOrAnError) {
  int refused = 0;
  for (const Request& request : every_request()) {
    const std::string frame = frame_of(request);
    for (std::size_t at = 8; at < frame.size(); ++at) {
      std::string damaged = frame;
      damaged[at] = static_cast<char>(damaged[at] ^ 0x95);
      const auto read = read_request(damaged).request;
      if (read) continue;
      ++refused;
      ASSERT_NE(read.error().message, "");
      ASSERT_EQ(printable(read.error().message), read.error().message);
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(Responses, ReadBackOnlyWhenWholeAndAsTheyWereWritten) {
  Object stored = unit("a").cpu(1).object();
  stored.revision = Revision{5};
  stored.defined_at = Revision{2};
  const auto object = std::make_shared<const Object>(stored);
  const Change change{ChangeType::Updated, Cause::Admitted, object};
  const api::ServerStatus status{
      api::ServerState::Recovering, "disk full", {1, 2}, Revision{9}, Revision{3}, "[::1]:80"};
  const api::OperationReceipt result{
      Effect::Updated, object->key(), {3, 4}, Revision{5}, Revision{4}};
  api::OperationReceipt whole = result;
  whole.object = object;
  std::string record;
  codec::append_record(record, change, codec::Extent::Whole);

  std::set<std::size_t> covered;
  for (const Response& response : std::vector<Response>{
           Failure{{Code::Invalid, "must be less", "spec.x", object->key(), 0}, true},
           status,
           Welcome{1, status, true, 12},
           api::Receipt{Revision{6}, {result, whole}, {change}},
           object,
           ObjectPtr(),
           api::Page{Revision{6}, {object, object}, unit_key("b")},
           Events{{api::Sight::Updated, record}},
           Started{Revision{1}},
           Bookmark{Revision{2}},
           Phase::Evicting,
           std::vector<api::Position>{{object, 4, 2}},
           api::HistoryPage{{{change, Timestamp(1s), "me"}}, true},
           api::DeletionPage{{{change, Timestamp(1s), "me"}}, Revision{2}, Revision{7}, true},
           api::BackupReceipt{Revision{6}, 1000},
           Explanation{.unit = object->key(),
           .message = "It waits.",
           .position = LinePosition{1, 2, 3},
           .remedies = {{.priority = 4}},
           .start = StartEstimate{Timestamp(1s)},
           .plan = BackfillPlan{.start = Timestamp(2s), .spare = {{"cpu", "f", 3}}}},
           Estimates{.starts = {{"a", "b", Timestamp(1s)}}},
           Consequences{.units = {{Fate::Preempted, {.amounts = {{"cpu", 5}}}}}},
           UsageReport{Timestamp(1s), Timestamp(2s), {{"a", "q", {{"cpu", 1.5}}, 3, 4s, 5s, 6}}},
       }) {
    covered.insert(response.index());
    std::string bytes;
    append_response(bytes, 7, response);
    EXPECT_EQ(read_response(std::string_view(bytes).substr(0, bytes.size() - 1))->size, 0);
    const ReceivedResponse read = read_response(bytes).value();
    EXPECT_EQ(read.size, bytes.size());
    std::string again;
    append_response(again, read.id, read.response);
    EXPECT_TRUE(again == bytes) << response.index();
  }
  EXPECT_EQ(covered.size(), std::variant_size_v<Response>);
}

}  // namespace
}  // namespace sluice::protocol
