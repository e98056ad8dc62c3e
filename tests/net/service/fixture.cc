#include "tests/net/service/fixture.h"

#include <array>

#include "storage/offline/upgrade.h"

namespace sluice::test {

void Recorder::on_events(std::span<const service::Event> events) {
  constexpr std::array names{"existing", "created", "entered", "updated", "left", "deleted"};
  EXPECT_FALSE(full() || ended);
  std::string call;
  for (const service::Event& event : events) {
    if (!call.empty()) call += ", ";
    call += names[static_cast<std::size_t>(event.sight)] + (" " + event.change->key().name.str());
    revisions.push_back(event.change->revision());
    if (on_event) on_event(event);
  }
  calls.push_back(call);
}

void Recorder::on_bookmark(Revision revision) {
  calls.emplace_back("bookmark");
  bookmark = revision;
}

bool Recorder::has_all_up_to(Revision head) const {
  Revision last = started.value();
  for (const Revision revision : revisions) {
    if (revision != next(last)) return false;
    last = revision;
  }
  return last == head;
}

void Recorder::make_room(std::size_t events) {
  room = revisions.size() + events;
  watch->resume();
}

void ServiceTest::SetUp() {
  start();
  commit(working_queue(cluster_queue("q").cpu(4)));
  executor.pass(2s);
}

void ServiceTest::start() {
  stopped = {};
  service.emplace(executor,
                  service::ServiceOptions{
                      .open_store = [this] { return storage::open_upgraded(store_options); },
                      .log = [this](auto, std::string_view line) { log.emplace_back(line); },
                      .on_stopped = stopped,
                      .memory = memory});
  service->start([] {});
  session.emplace(*service, service::SessionOptions{.principal = "tester"});
  executor.run_until_idle();
}

void ServiceTest::crash() {
  session.reset();
  executor.forget();
  service.reset();
}

Answer<Receipt> ServiceTest::submit(const Transaction& transaction, std::uint64_t sequence) {
  Answer<Receipt> answer;
  session->submit(transaction, sequence, answer);
  return answer;
}

Answer<Receipt> ServiceTest::submit(Operation operation, std::uint64_t sequence) {
  return submit(Transaction{{std::move(operation)}}, sequence);
}

Answer<ObjectPtr> ServiceTest::get(const Key& key, api::AsOf as_of) {
  Answer<ObjectPtr> answer;
  session->call(api::Get{key, as_of}, answer);
  return answer;
}

Answer<api::Page> ServiceTest::list(api::ListPage request) {
  Answer<api::Page> answer;
  session->call(std::move(request), answer);
  return answer;
}

Answer<ObjectPtr> ServiceTest::wait(std::string_view unit, api::Goal goal,
                                    std::optional<Duration> timeout) {
  Answer<ObjectPtr> answer;
  session->wait({unit_key(unit), std::move(goal), timeout}, answer);
  return answer;
}

void ServiceTest::watch(Recorder& recorder, api::Watch request) {
  recorder.watch = session->watch(std::move(request), recorder).value();
}

std::optional<Phase> ServiceTest::phase(std::string_view unit) {
  const Answer<ObjectPtr> found = run(get(unit_key(unit)));
  if (found.code() == Code::NotFound) return std::nullopt;
  return phase_of(*found.value());
}

QueueStatus ServiceTest::books() {
  return run(get(key_of(Kind::ClusterQueue, "q"))).value()->status_as<QueueStatus>();
}

Amount ServiceTest::reserved_cores() {
  return books().flavors_reservation[0].resources[0].total / 1000;
}

Operation finish(std::string_view unit) { return {unit_key(unit), op::Finish{}}; }
Operation erase(std::string_view unit) { return {unit_key(unit), op::Delete{}}; }

Transaction many_units(std::string_view prefix, int count) {
  Transaction transaction;
  for (int index = 0; index < count; ++index) {
    const std::string name = std::string(prefix) + std::to_string(index);
    transaction.operations.push_back(create(unit(name).cpu(5)));
  }
  return transaction;
}

Operation set_flag(std::string_view unit, Truth status) {
  return {unit_key(unit), op::SetCondition{{.type = "Flag", .status = status, .reason = "Set"}}};
}

}  // namespace sluice::test
