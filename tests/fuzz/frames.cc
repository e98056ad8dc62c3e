// A stream of native frames, as the server reads it and as a client does.

#include "engine/model/limits.h"
#include "net/protocol/framing.h"
#include "net/protocol/requests.h"
#include "net/protocol/responses.h"
#include "storage/codec/json/pod_template.h"
#include "storage/codec/record.h"
#include "tests/fuzz/properties.h"
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/targets.h"
#include "tests/support/builders.h"

namespace sluice::fuzz {
namespace {

std::string request_frame(const protocol::Request& request) {
  std::string frame;
  require_ok(protocol::append_request(frame, 1, request), "a request can be sent");
  return frame;
}

std::string response_frame(const protocol::Response& response) {
  std::string frame;
  protocol::append_response(frame, 1, response);
  return frame;
}

void serve_request(protocol::Request request, std::optional<Sandbox>& sandbox) {
  if (const auto* list = std::get_if<api::ListPage>(&request)) {
    for (const ObjectPtr& object : site()) {
      const bool is_of_kind = list->filter.kind.value_or(object->kind()) == object->kind();
      require(!matches(list->filter, *object) || is_of_kind, "a filter keeps to its kind");
    }
  }
  auto* transact = std::get_if<api::Transact>(&request);
  if (transact == nullptr) return;
  const auto complete = [](auto& action) {
    if constexpr (requires { action.definition; }) {
      return accepted(codec::complete_templates(action.definition.edit()));
    }
    return true;
  };
  for (Operation& operation : transact->transaction.operations) {
    if (!std::visit(complete, operation.action)) return;
  }
  if (!sandbox) sandbox.emplace();
  sandbox->apply(transact->transaction);
}

bool read_requests(std::string_view stream) {
  std::optional<Sandbox> sandbox;
  while (!stream.empty()) {
    const Result<std::size_t> size = protocol::frame_size(stream, limits::request_bytes_max);
    if (!accepted(size) || *size == 0) break;
    for (const std::size_t arrived : {std::size_t{4}, *size / 2, *size - 1}) {
      require(protocol::frame_size(stream.substr(0, arrived), limits::request_bytes_max) == 0U,
              "the start of a frame is waited on");
    }
    const auto received = protocol::read_request(stream.substr(0, *size));
    if (!accepted(received.request)) break;
    const std::string frame = request_frame(*received.request);
    const auto again = require_ok(protocol::read_request(frame).request, "our request is read");
    require(request_frame(again) == frame, "a frame keeps a request");
    serve_request(again, sandbox);
    stream.remove_prefix(*size);
  }
  if (sandbox) sandbox->wait();
  return stream.empty();
}

bool read_one_response(std::string_view stream) {
  const auto received = protocol::read_response(stream);
  if (!received || received->size == 0) return false;
  const auto early = protocol::read_response(stream.substr(0, received->size - 1));
  require(early && early->size == 0, "the start of a response is waited on");
  const std::string frame = response_frame(received->response);
  const auto again = require_ok(protocol::read_response(frame), "our response is read");
  require(again.size == frame.size() && response_frame(again.response) == frame,
          "a frame keeps a response");
  return true;
}

bool fuzz_frames(std::string_view input) {
  const bool is_response = read_one_response(input);
  return read_requests(input) || is_response;
}

std::vector<Transaction> sample_transactions() {
  using test::unit_key;
  const Key running = unit_key("running");
  const Key waiting = unit_key("waiting");
  const auto unit = test::unit("new").cpu(1).pods(3, 1).priority(9).claimable();
  const auto lease = std::chrono::seconds(5);
  std::vector<Transaction> all{
      {{test::create(unit)}},
      {{test::create(unit), {running, op::Require{}, {.epoch = Revision{1}}}}, true},
      {{{unit_key("new"), op::Create{unit, true, Claim{"me", lease}}}}},
      {{{running, op::Evict{"make room"}}, {running, op::Release{}}}},
      {{{running, op::Finish{}}, {waiting, op::Delete{}}}},
      {{{waiting, op::Delete{}}, {waiting, op::Undelete{{1, 2}}}}},
      {{{running, op::SetReclaimable{{"main", 1}}}}},
      {{{running, op::SetCondition{{"PodsReady", Truth::True, "Started"}}}}},
      {{{running, op::Suspend{}}, {running, op::Resume{}}}},
      {{{test::key_of(Kind::ClusterQueue, "a"), op::Suspend{true}}}},
      {{{waiting, op::Reserve{{"a", {{"main", {{"cpu", "f"}}, {{"cpu", 1000}}, 1}}}}}}},
      {{{unit_key("reserved"), op::SetCheck{{"gate", CheckVerdict::Retry, {}, "later", 5}}}}},
      {{{unit_key("claimed"), op::Release{true}},
        {test::local_queue_key("q"), op::Claim{"w", lease}}}}};
  for (const ObjectPtr& object : site()) {
    all.push_back({{{object->key(), op::Update{object->definition}}}});
    if (!info(object->kind()).has_status) continue;
    all.push_back({{{object->key(), op::UpdateStatus{object->status}}}});
  }
  return all;
}

Inputs frame_seeds() {
  const Key key = test::unit_key("running");
  const Filter filter{Kind::Unit,
                      "default",
                      "q",
                      parse_label_selector("a in (b),!c").value(),
                      {{Field::Phase, "admitted"}}};
  const protocol::Request requests[] = {
      api::GetStatus{},
      protocol::Hello{.client = {1, 2}, .resume = {{{3, 4}, Revision{5}, {{6, true}}}}},
      api::Get{key, start_time.wall},
      api::ListPage{filter, Revision{7}, key, 10},
      api::Watch{filter, Revision{7}},
      api::Wait{key, api::ConditionGoal{"Admitted"}, Duration(9)},
      api::ClaimNext{key, {"worker", Duration(1'000'000)}},
      api::Renew{key, Revision{7}},
      api::Positions{test::local_queue_key("q"), 1, 2},
      api::History{key, Revision{7}, 3},
      api::Deletions{{.kind = Kind::Unit}, Revision{7}, true},
      api::Backup{"/backups"},
      protocol::Cancel{}};
  const ObjectPtr& object = site().back();
  const Change change{.object = object};
  std::string record;
  codec::append_record(record, change, codec::Extent::Whole);
  const protocol::Response responses[] = {
      protocol::Failure{{Code::Conflict, "no", "spec", key, 1}},
      protocol::Welcome{1, {.reason = "starting"}, true, 2},
      api::Receipt{Revision{7}, {{.key = key, .object = object}}, {change}},
      api::Page{Revision{7}, {object}, key},
      protocol::Events{{api::Sight::Created, record}},
      std::vector<api::Position>{{object, 1, 2}},
      api::HistoryPage{{{change, start_time.wall, "admin"}}},
      api::DeletionPage{{{change, start_time.wall, "admin"}}, Revision{1}, Revision{8}, true}};

  Inputs seeds;
  for (const auto& request : requests) seeds.push_back(request_frame(request));
  for (const auto& response : responses) seeds.push_back(response_frame(response));
  for (const auto& each : sample_transactions())
    seeds.push_back(request_frame(api::Transact{each}));
  return seeds;
}

}  // namespace

const Target frames_target{"frames", fuzz_frames, frame_seeds};

}  // namespace sluice::fuzz
