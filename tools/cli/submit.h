#pragma once

#include <memory>
#include <optional>

#include "tools/cli/requests.h"
#include "tools/cli/unit_request.h"

namespace sluice::cli {

struct Submission {
  UnitRequest unit;
  std::optional<std::int32_t> min_count;
  Text payload;
  bool claimable = false;
  std::optional<std::int32_t> attempts;
  std::optional<Duration> backoff;
  StartRule start;
  WriteStyle style;

  Result<Object> build() const;
};

Operation creation(const Object& object);  // And of its namespace, if that is missing.

// Says what has become of the receipt's first unit, which it must have as an object.
void print_submitted(client::Client& client, api::Receipt receipt, const WriteStyle& style);

// Without a command to run, which tools/run adds. Its options write into `o`.
Command submit_command(const std::shared_ptr<Submission>& o);

}  // namespace sluice::cli
