#pragma once

#include <optional>
#include <vector>

#include "engine/model/object.h"

// The JSON bodies of the routes about units. descriptions.cc says what each field means.
namespace sluice::rest {

inline constexpr Duration default_lease = std::chrono::seconds(30);

struct HoldTerms {
  Text holder;
  Duration lease = default_lease;
};

struct Submission {
  Text name;
  Text payload;
  Decimals requests;
  std::int32_t count = 1;
  std::optional<std::int32_t> priority;
  Text priority_class;
  Labels labels;
  std::optional<Duration> time_limit;
  std::int32_t max_attempts = ClaimPolicy().max_attempts;
  Duration backoff = ClaimPolicy().backoff;
  std::optional<Duration> delay;
  std::optional<Timestamp> not_before;
  List<Text> after;
  Box<HoldTerms> hold;
};

struct SubmitBody {
  std::vector<Submission> units;
};

struct ClaimBody {
  std::int32_t max = 1;
  Text holder;
  Duration lease = default_lease;
  Duration wait{};
};

struct EpochBody {
  Revision epoch{};
};

struct FinishBody {
  std::optional<Revision> epoch;
  Text result;
  Text message;
};

struct FailBody {
  std::optional<Revision> epoch;
  Text message;
  bool final = false;
};

struct RetryBody {
  List<Text> after;
};

// Exactly one of the actions is set.
struct Step {
  Text name;
  Text queue;
  Box<Submission> submit;
  Box<FinishBody> finish;
  Box<FailBody> fail;
  Box<EpochBody> release;
  Box<RetryBody> retry;
  bool remove = false;
};

struct ClaimStep {
  Text queue;
  std::int32_t max = 1;
  Text holder;
  Duration lease = default_lease;
};

struct TransactionBody {
  std::vector<Step> operations;
  Box<ClaimStep> claim;
};

struct UnitView {
  Text name;
  Uid uid;
  Revision revision{};
  Text queue;
  Text owner;
  Labels labels;
  std::int32_t priority = 0;
  Text phase;
  Text outcome;
  Text reason;
  Text message;
  Revision epoch{};
  Text holder;
  std::int32_t failed_attempts = 0;
  List<Text> devices;
  Labels environment;
  Text payload;
  Text result;
  List<FailedAttempt> errors;
  List<Text> after;
  List<Text> awaited;
};

struct UnitList {
  Revision revision{};
  std::vector<UnitView> units;
  Text next;
};

// For people, where a UnitView is for workers.
struct UnitDetails {
  Text ns;
  Text name;
  Text queue;
  Text cluster_queue;
  Text owner;
  std::int32_t priority = 0;
  Text phase;
  Text outcome;
  Text reason;
  Text message;
  Amounts requests;
  Amounts spot_requests;
  Amounts charged;
  List<Text> flavors;
  List<Text> devices;
  Text holder;
  bool is_unclaimed = false;
  Timestamp created;
  std::optional<Timestamp> started;
  std::optional<Timestamp> finished;
  std::optional<std::int64_t> run_time_seconds;
  std::int32_t failed_attempts = 0;
  std::int32_t max_attempts = 0;
  std::optional<std::int32_t> exit_code;
  Labels labels;
  List<FailedAttempt> errors;
  List<CheckState> checks;
  List<Text> after;
};

struct SearchResult {
  std::vector<UnitDetails> units;
  Text next;
};

struct Renewal {
  Text phase;
};

struct ChangeLine {
  Revision revision{};
  Text type;
  Text cause;
  Box<UnitView> unit;
};

}  // namespace sluice::rest
