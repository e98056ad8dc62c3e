#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engine/model/filter.h"
#include "engine/model/limits.h"
#include "engine/model/transaction.h"
#include "net/protocol/api.h"

// What the doors ask of the service, and what it answers.
namespace sluice::service {

using api::AsOf;
using api::ConditionGoal;
using api::DeletionGoal;
using api::Goal;
using api::Page;

template <class T = void>
using Reply = std::function<void(Result<T>)>;

struct Receipt {
  Revision revision{};  // The head after the transaction and the admissions that it included.
  std::vector<OperationResult> results;
  std::vector<Change> changes;  // Of a dry run only.
};

// How a read of the newest state shows the counters of queues and cohorts.
enum class Counters : std::uint8_t { Stored, Live };

struct GetRequest {
  Key key;
  AsOf as_of;
  Counters counters = Counters::Stored;
};

// To go on after a page, repeat the request with that page's revision as `as_of` and its `next`
// as `from`.
struct ListRequest {
  Filter filter;
  AsOf as_of;
  std::optional<Key> from;
  std::size_t limit = limits::page_objects_max;  // Zero or a larger number means this one.
  Counters counters = Counters::Stored;
};

// The newest kept changes of every object that has had the key.
struct HistoryRequest {
  Key key;
  std::optional<Revision> before;
  std::size_t limit = limits::page_objects_max;  // As in a ListRequest.
};

struct WaitRequest {
  Key key;
  Goal goal;
  std::optional<Duration> timeout;
};

struct ClaimRequest {
  Key key;  // A local queue or a unit.
  op::Claim claim;
  std::optional<Duration> timeout;  // Zero takes only what is there.
};

}  // namespace sluice::service
