#include "tests/simulation/simulator/workload.h"

namespace sluice::test {

using namespace std::chrono_literals;

Asked Workload::next() {
  const auto transact = [&](Transaction transaction) {
    last_written_ = transaction.operations.front().key;
    remember_deletions(transaction);
    return api::Transact{std::move(transaction), /*return_objects=*/true};
  };
  if (!known_.contains(key_of(Kind::ResourceFlavor, "f"))) return transact(story_.setting());
  switch (story_.below(16)) {
    case 0:
    case 1:
      return api::Get{story_.one_in(2) ? last_written_ : some_key(), some_time()};
    case 2:
      return api::ListPage{{.kind = Kind::ClusterQueue}};
    case 3:
      return api::ListPage{some_filter(), some_time(),
                           story_.one_in(2) ? std::optional(some_key()) : std::nullopt,
                           static_cast<std::uint32_t>(story_.below(20))};
    case 4:
      return api::Wait{last_written_, Phase::Admitted, 3s};
    case 5:
      return api::ClaimNext{local_queue_key("l" + std::to_string(story_.below(8))),
                            {"worker", story_.one_in(2) ? 3s : 60s},
                            3s};
    case 6:
      return transact({{workers_write()}});
    case 7:
    case 8:
      return transact({{contested_write()}});
    case 9:
      if (!undeletions_.empty()) return transact({{story_.pick(undeletions_)}});
      [[fallthrough]];
    default:
      return transact(story_.next_step(known_));
  }
}

void Workload::remember_deletions(const Transaction& transaction) {
  for (const Operation& operation : transaction.operations) {
    const auto seen = known_.find(operation.key);
    if (!std::holds_alternative<op::Delete>(operation.action) || seen == known_.end()) continue;
    if (undeletions_.size() == 4) undeletions_.erase(undeletions_.begin());
    undeletions_.emplace_back(operation.key, op::Undelete{seen->second->metadata().uid});
  }
}

Filter Workload::some_filter() {
  switch (story_.below(6)) {
    case 0:
      return {.kind = Kind::Unit};
    case 1:
      return {.kind = Kind::Unit, .queue = "l" + std::to_string(story_.below(8))};
    case 2:
      return {.kind = Kind::Unit, .fields = {{Field::Phase, "pending"}}};
    case 3:
      return {.labels = parse_label_selector("side=left").value()};
    default:
      return {};
  }
}

Key Workload::some_key() {
  if (known_.empty()) return last_written_;
  return std::next(known_.begin(), story_.below(static_cast<int>(known_.size())))->first;
}

api::AsOf Workload::some_time() {
  if (!story_.one_in(3)) return {};
  return std::max(recent_revision_(), Revision{1});
}

// Three names that all clients create, edit and delete. Some versions fill several blocks of the
// log.
Operation Workload::contested_write() {
  UnitBuilder contested = unit("contested" + std::to_string(story_.below(3))).in("nowhere");
  const Key key = contested.object().key();
  std::string payload(story_.below(story_.one_in(8) ? 80'000 : 600), 0);
  for (char& byte : payload) byte = static_cast<char>(story_.any());
  contested.label("side", story_.one_in(2) ? "left" : "right");
  contested.with([&](UnitSpec& spec) { spec.payload = payload; });

  if (story_.one_in(3)) return {key, story_.one_in(2) ? Action(op::Delete{}) : some_step(payload)};
  Operation write = story_.one_in(4) ? create(contested) : upsert(contested);
  const auto seen = known_.find(key);
  if (seen != known_.end() && story_.one_in(2)) {
    write.precondition.revision = seen->second->revision;
  }
  return write;
}

// Those that take a unit out of memory, bring it back, and write it without its large fields.
Action Workload::some_step(const std::string& result) {
  switch (story_.below(6)) {
    case 0:
      return op::Finish{.result = result};
    case 1:
      return op::Finish{.reason = "Failed", .result = result};
    case 2:
      return op::Retry{};
    case 3:
      return op::Suspend{};
    case 4:
      return op::Resume{};
    default:
      return op::SetCondition{{.type = "Seen",
                               .status = Truth::True,
                               .reason = "Seen",
                               .message = std::to_string(story_.any())}};
  }
}

// With the epoch that the worker last saw, which may have ended since.
Operation Workload::workers_write() {
  std::vector<const Object*> running;
  for (const auto& [key, object] : known_) {
    if (key.kind == Kind::Unit && phase_of(*object) == Phase::Admitted) {
      running.push_back(object.get());
    }
  }
  if (running.empty()) return contested_write();
  const Object& chosen = *story_.pick(running);
  return {chosen.key(),
          story_.one_in(2) ? Action(op::Finish{}) : op::Release{},
          {.epoch = chosen.status_as<UnitStatus>().epoch}};
}

}  // namespace sluice::test
