#include "net/rest/unit_writes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/model/syntax.h"
#include "net/kube/status.h"
#include "net/rest/unit_reads.h"
#include "net/rest/write_once.h"
#include "storage/codec/byte_order_mark.h"
#include "storage/codec/json/pod_template.h"
#include "storage/random_uid.h"

namespace sluice::rest {
namespace {

using service::Receipt;

template <class Body>
struct Parsed {
  codec::Json json;
  Body body;
};

template <class Body>
Result<Parsed<Body>> read_message(const Call& call) {
  std::string_view text = call.request.message.body;
  codec::take_byte_order_mark(text);  // curl sends a file as it was saved.
  text = trim(text);
  Result<codec::Json> json = text.empty() ? codec::Json::object() : codec::parse_json(text);
  SLUICE_TRY(json);
  if (!json->is_object()) return fail(Code::Malformed, "the body must be a JSON object");
  Parsed<Body> parsed{*std::move(json)};
  const codec::Description& type = codec::description_of<Body>();
  const codec::ReadOptions options{.lenient_scalars = true};
  codec::FieldReader reader(options);
  for (const codec::Json::Member& member : parsed.json.members()) {
    SLUICE_TRY(reader.read_member(type, member, &parsed.body));
  }
  SLUICE_TRY(reader.check_required(type, parsed.json));
  return parsed;
}

// So many random bits that a name never comes back, even after its unit has expired.
Text random_name_in(std::string_view queue) {
  constexpr std::size_t prefix_bytes_max = 40;
  std::string_view prefix = queue.substr(0, prefix_bytes_max);
  prefix = prefix.substr(0, prefix.find_last_not_of(".-") + 1);
  const Uid random = storage::random_uid();
  return fmt::format("{}-{:016x}", prefix, random.high ^ random.low);
}

op::Claim terms_of(const Call& call, const Text& holder, Duration lease) {
  const Result<service::Permissions>& permissions = call.session.permissions();
  return {holder.empty() && permissions ? permissions->name : holder, lease};
}

Result<Operation> creation_of(const Call& call, const Text& queue, const Submission& given) {
  if (!syntax::subdomain.allows(queue)) {
    return invalid("queue", fmt::format("must be {}", syntax::subdomain.rule));
  }
  Object unit = make_object(
      {Kind::Unit, call.path[1], given.name.empty() ? random_name_in(queue) : given.name});
  unit.definition.edit().metadata.labels = given.labels;
  auto& spec = unit.edit_spec<UnitSpec>();
  spec.queue_name = queue;
  spec.payload = given.payload;
  spec.priority = given.priority;
  spec.pod_sets.push_back({.count = given.count}).pod.requests = given.requests;
  if (!given.priority_class.empty()) spec.priority_class_ref.edit().name = given.priority_class;
  if (given.time_limit) {
    spec.maximum_execution_time_seconds = static_cast<std::int32_t>(
        std::min<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(*given.time_limit).count(),
                               std::numeric_limits<std::int32_t>::max()));
  }
  if (const StartRule start{given.delay, given.not_before, given.after}; start != StartRule{}) {
    spec.start = start;
  }
  if (!given.hold) spec.claim_policy = ClaimPolicy{given.max_attempts, given.backoff};
  SLUICE_TRY(codec::complete_templates(unit.definition.edit()));
  op::Create create{unit.definition};
  if (given.hold) {
    const op::Claim terms = terms_of(call, given.hold->holder, given.hold->lease);
    create.claim = Claim{terms.holder, terms.lease};
  }
  return Operation(unit.key(), std::move(create));
}

Operation operation_on(Key unit, const FinishBody& body) {
  return {std::move(unit),
          op::Finish{.message = body.message, .result = body.result},
          {.epoch = body.epoch}};
}
Operation operation_on(Key unit, const FailBody& body) {
  return {std::move(unit), op::Fail{body.message, body.final}, {.epoch = body.epoch}};
}
Operation operation_on(Key unit, const EpochBody& body) {
  return {std::move(unit), op::Release{}, {.epoch = body.epoch}};
}
Operation operation_on(Key unit, const RetryBody& body) {
  return {std::move(unit), op::Retry{body.after}};
}

Result<Operation> operation_of(const Call& call, const Step& step) {
  const std::array actions{bool(step.submit),  bool(step.finish), bool(step.fail),
                           bool(step.release), bool(step.retry),  step.remove};
  if (std::ranges::count(actions, true) != 1 || step.name.empty() != bool(step.submit) ||
      step.queue.empty() == bool(step.submit)) {
    return fail(Code::Malformed,
                "an operation must have a queue and submit, or else a name and one of finish, "
                "fail, release, retry and delete");
  }
  if (step.submit) return creation_of(call, step.queue, *step.submit);
  const Key unit{Kind::Unit, call.path[1], step.name};
  if (step.finish) return operation_on(unit, *step.finish);
  if (step.fail) return operation_on(unit, *step.fail);
  if (step.release) return operation_on(unit, *step.release);
  return step.retry ? operation_on(unit, *step.retry) : Operation(unit, op::Delete{});
}

// For each queue that is missing, the first of the request's operations that submits to it.
using MissingQueues = std::map<Key, std::uint32_t>;

struct Batch {
  Transaction transaction;
  MissingQueues missing_queues;
};

// A unit in a queue that is misspelt would wait for ever, so each queue must exist.
template <class Item, class Convert>
Result<Batch> batch_of(const Call& call, const std::vector<Item>& items, Convert convert) {
  if (items.size() > limits::transaction_operations_max) {
    return fail(Code::TooLarge, fmt::format("the body has {} operations; the limit is {}",
                                            items.size(), limits::transaction_operations_max));
  }
  Batch batch;
  std::map<Key, std::uint32_t> queues;
  for (const Item& item : items) {
    const auto index = static_cast<std::uint32_t>(&item - items.data());
    Result<Operation> operation = convert(item);
    if (!operation) operation.error().operation = index;
    SLUICE_TRY(operation);
    if (const auto* create = std::get_if<op::Create>(&operation->action)) {
      const Text& queue = std::get<UnitSpec>(create->definition->spec).queue_name;
      queues.try_emplace({Kind::LocalQueue, operation->key.ns, queue}, index);
    }
    batch.transaction.operations.push_back(*std::move(operation));
  }
  for (const auto& [queue, index] : queues) {
    if (call.session.peek({queue}).value_or(ObjectPtr()) != nullptr) continue;
    batch.transaction.operations.emplace_back(queue, op::Require{});
    batch.missing_queues.emplace(queue, index);
  }
  return batch;
}

bool is_fresh_claim(const Object& unit) {
  const auto& status = unit.status_as<UnitStatus>();
  return status.claim && !status.claim->from_submission && status.epoch == unit.revision;
}

http::Response response_for(const Result<Receipt>& receipt) {
  // Only a claim times out, and then it has taken nothing.
  if (!receipt && receipt.error().code == Code::Timeout) return {.body = json_text_of(UnitList{})};
  if (!receipt) return plain_failure(receipt.error());
  UnitList list{receipt->revision};
  for (const auto& [effect, object] : receipt->results) {
    if (!object || object->kind() != Kind::Unit) continue;
    UnitView& view = list.units.emplace_back(brief_view_of(*object));
    if (is_fresh_claim(*object)) view.payload = object->spec_as<UnitSpec>().payload;
  }
  return {.body = json_text_of(list)};
}

Result<> start_write(const Call& call, const codec::Json& body, Write write,
                     MissingQueues missing_queues = {}) {
  if (call.service.congested()) {
    call.responder.respond(kube::failure(429, "too many writes are waiting for the disk"));
    return {};
  }
  return write_once(
      call, body, std::move(write),
      [&responder = call.responder, missing = std::move(missing_queues)](Result<Receipt> receipt) {
        if (!receipt && receipt.error().subject && missing.contains(*receipt.error().subject)) {
          receipt.error().operation = missing.at(*receipt.error().subject);
        }
        responder.respond(response_for(receipt));
      });
}

Result<> start_transaction(const Call& call, const codec::Json& body, Batch batch) {
  return start_write(
      call, body,
      [transaction = std::move(batch.transaction)](auto& session, auto sequence, auto reply) {
        session.submit(transaction, sequence, std::move(reply), service::Shown::Keys);
      },
      std::move(batch.missing_queues));
}

template <class Body>
Result<> write_unit(const Call& call) {
  const Result<Parsed<Body>> parsed = read_message<Body>(call);
  SLUICE_TRY(parsed);
  return start_transaction(call, parsed->json,
                           {.transaction = {{operation_on(call.key(Kind::Unit), parsed->body)}}});
}

// The count holds only for this turn, so the units that the transaction names are read first.
void submit_and_claim(service::Session& session, Transaction transaction, const Operation& taking,
                      std::size_t most, std::uint64_t sequence,
                      const service::Reply<Receipt>& reply) {
  std::vector<service::Wanted> wanted;
  service::add_wanted(transaction, wanted);
  if (!session.has_at_hand(wanted)) {
    return session.when_at_hand(wanted, [=, &session] {
      submit_and_claim(session, transaction, taking, most, sequence, reply);
    });
  }
  std::vector<Operation>& operations = transaction.operations;
  operations.insert(operations.end(), session.count_claimable(taking.key, most), taking);
  session.submit(transaction, sequence, reply);
}

Result<> check_max(std::string field, std::int32_t max) {
  if (max >= 1 && static_cast<std::size_t>(max) <= limits::claimed_units_max) return {};
  return invalid(std::move(field), fmt::format("must be from 1 to {}", limits::claimed_units_max));
}

}  // namespace

Result<> submit_units(const Call& call) {
  const auto parsed = read_message<SubmitBody>(call);
  SLUICE_TRY(parsed);
  Result<Batch> batch = batch_of(call, parsed->body.units, [&](const Submission& unit) {
    return creation_of(call, call.path[3], unit);
  });
  SLUICE_TRY(batch);
  return start_transaction(call, parsed->json, *std::move(batch));
}

Result<> claim_units(const Call& call) {
  const auto parsed = read_message<ClaimBody>(call);
  SLUICE_TRY(parsed);
  const ClaimBody& body = parsed->body;
  SLUICE_TRY(check_max("max", body.max));
  const api::ClaimNext request{call.key(Kind::LocalQueue), terms_of(call, body.holder, body.lease),
                               body.wait, static_cast<std::uint32_t>(body.max)};
  codec::Json asked = parsed->json;
  asked.take("wait");  // A retry has less time left.
  return start_write(call, asked, [request](auto& session, auto sequence, auto reply) {
    session.claim(request, sequence, std::move(reply));
  });
}

Result<> renew_unit(const Call& call) {
  const auto parsed = read_message<EpochBody>(call);
  SLUICE_TRY(parsed);
  call.session.call(api::Renew{call.key(Kind::Unit), parsed->body.epoch},
                    [&responder = call.responder](const Result<Phase>& phase) {
                      if (!phase) return responder.respond(plain_failure(phase.error()));
                      responder.respond({.body = json_text_of(Renewal{to_string(*phase)})});
                    });
  return {};
}

Result<> finish_unit(const Call& call) { return write_unit<FinishBody>(call); }
Result<> fail_unit(const Call& call) { return write_unit<FailBody>(call); }
Result<> release_unit(const Call& call) { return write_unit<EpochBody>(call); }
Result<> retry_unit(const Call& call) { return write_unit<RetryBody>(call); }

Result<> delete_unit(const Call& call) {
  return start_transaction(call, {},
                           {.transaction = {{Operation(call.key(Kind::Unit), op::Delete{})}}});
}

Result<> transact(const Call& call) {
  const auto parsed = read_message<TransactionBody>(call);
  SLUICE_TRY(parsed);
  Result<Batch> batch = batch_of(call, parsed->body.operations,
                                 [&](const Step& step) { return operation_of(call, step); });
  SLUICE_TRY(batch);
  const Box<ClaimStep>& claim = parsed->body.claim;
  if (!claim) return start_transaction(call, parsed->json, *std::move(batch));

  SLUICE_TRY(check_max("claim.max", claim->max));
  const Operation taking({Kind::LocalQueue, call.path[1], claim->queue},
                         terms_of(call, claim->holder, claim->lease));
  return start_write(
      call, parsed->json,
      [transaction = std::move(batch->transaction), taking, most = claim->max](
          auto& session, auto sequence, auto reply) {
        submit_and_claim(session, transaction, taking, most, sequence, reply);
      },
      std::move(batch->missing_queues));
}

}  // namespace sluice::rest
