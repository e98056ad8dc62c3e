#include "tools/serve/log/mass_deletions.h"

#include "net/address/steady_now.h"
#include "tools/serve/log/log.h"

namespace sluice {
namespace {

constexpr std::int64_t mass_deletion_min = 10;
// A run ends at a pause this long. One that goes on is cut, so that it shows while it lasts.
constexpr Duration run_pause = std::chrono::seconds(1);
constexpr Duration run_time_max = std::chrono::seconds(30);

}  // namespace

void Deletions::add(const Deletions& later) {
  if (count == 0) {
    *this = later;
    return;
  }
  count += later.count;
  unfinished += later.unfinished;
  if (ns != later.ns) ns = {};
  in_doubt = in_doubt || later.in_doubt;
}

void MassDeletions::add(const Text& identity, const Deletions& deletions) {
  const Instant now = steady_now();
  Run& run = runs_.try_emplace(identity, Run{.began = now}).first->second;
  run.deletions.add(deletions);
  run.last = now;
  if (!timer_.running()) timer_.start(run_pause);
}

void MassDeletions::end_runs(bool all) {
  const Instant now = steady_now();
  std::erase_if(runs_, [&](const auto& entry) {
    const Run& run = entry.second;
    const bool ends = all || now - run.last >= run_pause || now - run.began >= run_time_max;
    if (ends) log(entry.first, run.deletions);
    return ends;
  });
  if (!runs_.empty()) timer_.start(run_pause);
}

void MassDeletions::log(const Text& identity, const Deletions& deletions) {
  using service::Severity;
  const Severity severity = deletions.unfinished > 0 ? Severity::Warning : Severity::Info;
  if (deletions.count < mass_deletion_min || !rate_.admits(severity, "deleted units")) return;
  LogFields fields{{"count", std::to_string(deletions.count)},
                   {"unfinished", std::to_string(deletions.unfinished)}};
  if (!deletions.ns.empty()) fields.emplace_back("namespace", deletions.ns.str());
  fields.emplace_back("by", identity.str());
  fields.emplace_back("since", std::to_string(number(deletions.since)));
  if (deletions.in_doubt) fields.emplace_back("outcome", "unknown");
  write_log(severity, "deleted units", fields);
}

}  // namespace sluice
