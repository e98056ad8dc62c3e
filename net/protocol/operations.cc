#include "net/protocol/operations.h"

#include "engine/model/limits.h"
#include "engine/model/syntax.h"

namespace sluice::protocol {
namespace {

struct ActionWriter {
  void definition(const Box<Definition>& given, schema::Definition::Builder to) {
    if (!given) return;
    codec::encode(*given, to);
    defined = &given->key;
  }

  void operator()(const op::Create& action) {
    auto create = out.initCreate();
    definition(action.definition, create.initDefinition());
    create.setCreateNamespace(action.create_namespace);
    if (action.claim) codec::encode(*action.claim, create.initClaim());
  }
  void operator()(const op::Apply& action) {
    auto apply = out.initApply();
    definition(action.definition, apply.initDefinition());
    apply.setCreateNamespace(action.create_namespace);
    apply.setKeepSuspension(action.keep_suspension);
  }
  void operator()(const op::Update& action) { definition(action.definition, out.initUpdate()); }
  void operator()(const op::UpdateStatus& action) {
    auto update = out.initUpdateStatus();
    codec::encode(action.status, update.initStatus());
    if (!action.managers) return;
    auto managers = update.initManagers(count_of(*action.managers));
    for (unsigned i = 0; i < managers.size(); ++i)
      codec::encode((*action.managers)[i], managers[i]);
  }
  void operator()(const op::Delete&) { out.setDelete(); }
  void operator()(const op::Undelete& action) { codec::encode(action.uid, out.initUndelete()); }
  void operator()(const op::Require&) { out.setRequire(); }
  void operator()(const op::Finish& action) {
    auto finish = out.initFinish();
    fill(finish.initReason(count_of(action.reason)), action.reason);
    fill(finish.initMessage(count_of(action.message)), action.message);
    finish.setForce(action.force);
    finish.setExitCode(action.exit_code.value_or(-1));
    if (!action.result.empty()) {
      finish.setResult(kj::arrayPtr(action.result.view().data(), action.result.size()).asBytes());
    }
  }
  void operator()(const op::Fail& action) {
    auto failure = out.initFail();
    fill(failure.initMessage(count_of(action.message)), action.message);
    failure.setFinal(action.final);
    failure.setForce(action.force);
    failure.setExitCode(action.exit_code.value_or(-1));
  }
  void operator()(const op::Retry& action) {
    auto after = out.initRetry().initAfter(count_of(action.after));
    for (unsigned i = 0; i < after.size(); ++i) {
      fill(after.init(i, count_of(action.after[i])), action.after[i]);
    }
  }
  void operator()(const op::Evict& action) {
    fill(out.initEvict().initMessage(count_of(action.message)), action.message);
  }
  void operator()(const op::Release& action) { out.initRelease().setForce(action.force); }
  void operator()(const op::Suspend& action) {
    auto suspend = out.initSuspend();
    suspend.setDrain(action.drain);
    suspend.setRelease(action.release);
  }
  void operator()(const op::Resume&) { out.setResume(); }
  void operator()(const op::SetCondition& action) {
    codec::encode(action.condition, out.initSetCondition());
  }
  void operator()(const op::Reserve& action) { codec::encode(action.admission, out.initReserve()); }
  void operator()(const op::SetCheck& action) { codec::encode(action.state, out.initSetCheck()); }
  void operator()(const op::SetReclaimable& action) {
    codec::encode(action.pods, out.initSetReclaimable());
  }
  void operator()(const op::Claim& action) { write_claim(action, out.initClaim()); }

  schema::Operation::Builder out;
  const Key* defined = nullptr;  // The key of the action's definition.
};

std::optional<std::int32_t> read_exit_code(std::int32_t code) {
  return code >= 0 ? std::optional(code) : std::nullopt;
}

// An operation without a key of its own gets its definition's.
Action read_action(schema::Operation::Reader in, Key& key) {
  const auto definition = [&](schema::Definition::Reader given) {
    Box<Definition> read = take(codec::decode(given));
    if (!in.hasKey()) key = read->key;
    if (key != read->key) reject("key", "differs from the definition's");
    return read;
  };
  switch (in.which()) {
    case schema::Operation::REQUIRE:
      return op::Require{};
    case schema::Operation::CREATE: {
      const auto create = in.getCreate();
      op::Create action{definition(create.getDefinition()), create.getCreateNamespace()};
      if (create.hasClaim()) action.claim = take(codec::decode(create.getClaim()));
      return action;
    }
    case schema::Operation::APPLY:
      return op::Apply{definition(in.getApply().getDefinition()),
                       in.getApply().getCreateNamespace(), in.getApply().getKeepSuspension()};
    case schema::Operation::UPDATE:
      return op::Update{definition(in.getUpdate())};
    case schema::Operation::UPDATE_STATUS: {
      const auto update = in.getUpdateStatus();
      op::UpdateStatus action{take(codec::decode(update.getStatus(), key.kind))};
      if (!update.hasManagers()) return action;
      List<FieldManager>& managers = action.managers.emplace();
      for (const auto given : update.getManagers()) managers.push_back(take(codec::decode(given)));
      return action;
    }
    case schema::Operation::DELETE:
      return op::Delete{};
    case schema::Operation::UNDELETE:
      return op::Undelete{take(codec::decode(in.getUndelete()))};
    case schema::Operation::FINISH: {
      const auto finish = in.getFinish();
      Text reason = read_text(finish.getReason(), "finish.reason");
      Text message = read_text(finish.getMessage(), "finish.message");
      const auto result = finish.getResult().asChars();
      return op::Finish{std::move(reason), std::move(message), finish.getForce(),
                        std::string_view(result.begin(), result.size()),
                        read_exit_code(finish.getExitCode())};
    }
    case schema::Operation::FAIL: {
      const auto failure = in.getFail();
      return op::Fail{read_text(failure.getMessage(), "fail.message"), failure.getFinal(),
                      failure.getForce(), read_exit_code(failure.getExitCode())};
    }
    case schema::Operation::RETRY: {
      const auto names = in.getRetry().getAfter();
      if (names.size() > limits::dependencies_max) reject("retry.after", "has too many names");
      op::Retry action;
      for (const auto name : names) action.after.push_back(read_text(name, "retry.after"));
      return action;
    }
    case schema::Operation::EVICT:
      return op::Evict{read_text(in.getEvict().getMessage(), "evict.message")};
    case schema::Operation::RELEASE:
      return op::Release{in.getRelease().getForce()};
    case schema::Operation::SUSPEND:
      return op::Suspend{in.getSuspend().getDrain(), in.getSuspend().getRelease()};
    case schema::Operation::RESUME:
      return op::Resume{};
    case schema::Operation::SET_CONDITION:
      return op::SetCondition{take(codec::decode(in.getSetCondition()))};
    case schema::Operation::RESERVE:
      return op::Reserve{take(codec::decode(in.getReserve()))};
    case schema::Operation::SET_CHECK:
      return op::SetCheck{take(codec::decode(in.getSetCheck()))};
    case schema::Operation::SET_RECLAIMABLE:
      return op::SetReclaimable{take(codec::decode(in.getSetReclaimable()))};
    case schema::Operation::CLAIM:
      return read_claim(in.getClaim());
  }
  reject("", "this server does not know the operation; it may be older than the client");
}

template <class Reader>
std::optional<Revision> read_required_revision(Reader in, const char* field) {
  if (in.isValue()) return Revision{in.getValue()};
  if (!in.isUnset()) reject(field, "is a precondition that this server does not know");
  return std::nullopt;
}

}  // namespace

void write_operation(const Operation& operation, schema::Operation::Builder out) {
  ActionWriter writer{out};
  std::visit(writer, operation.action);
  if (writer.defined == nullptr || *writer.defined != operation.key) {
    codec::encode(operation.key, out.initKey());
  }
  const Precondition& only_if = operation.precondition;
  if (only_if.revision) out.getIfRevision().setValue(number(*only_if.revision));
  if (only_if.epoch) out.getIfEpoch().setValue(number(*only_if.epoch));
  if (only_if.uid) codec::encode(*only_if.uid, out.initIfUid());
}

Operation read_operation(schema::Operation::Reader in) {
  Operation operation;
  if (in.hasKey()) operation.key = take(codec::decode(in.getKey()));
  operation.action = read_action(in, operation.key);
  operation.precondition.revision = read_required_revision(in.getIfRevision(), "ifRevision");
  operation.precondition.epoch = read_required_revision(in.getIfEpoch(), "ifEpoch");
  if (in.hasIfUid()) operation.precondition.uid = take(codec::decode(in.getIfUid()));
  return operation;
}

void write_claim(const op::Claim& claim, schema::Claim::Builder out) {
  codec::encode(Claim{claim.holder, claim.lease}, out);
}

op::Claim read_claim(schema::Claim::Reader in) {
  Claim claim = take(codec::decode(in));
  return {std::move(claim.holder), claim.lease};
}

Text read_text(capnp::Text::Reader in, const char* field) {
  if (!is_utf8(view_of(in))) reject(field, "must be UTF-8");
  return view_of(in);
}

}  // namespace sluice::protocol
