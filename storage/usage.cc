#include "storage/usage.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "storage/ledger_table.h"
#include "storage/snapshot_parts.h"

namespace sluice::storage {
namespace {

constexpr std::uint64_t usage_rows_max = 4'000'000;
// Of a report: one for each total, and one for each resource of it. That fits one frame.
constexpr std::size_t usage_cells_max = 30'000;

Timestamp hour_within(Timestamp time, Timestamp now) {
  return std::chrono::floor<std::chrono::hours>(std::clamp(time, std::min(Timestamp{}, now), now));
}

double resource_hours(const LedgerResource& resource) {
  const double amounts_per_unit =
      static_cast<double>(to_amount(resource.name, {Decimal::nanos_per_unit}));
  return static_cast<double>(resource.held) / (amounts_per_unit * ledger_period.count());
}

// Sums rows into totals, whose `held` is the amount times the microseconds within the range.
//
// It starts from what is charged now, as if that had been so for the whole range. Each change since
// the range began takes back the part before it.
class UsageSums {
 public:
  UsageSums(const UsageQuery& query, Timestamp since, Timestamp until)
      : by_(query.by),
        namespaces_(query.namespaces.begin(), query.namespaces.end()),
        since_(since),
        until_(until) {}

  Result<> add(const LedgerKey& key, const LedgerRow& row) {
    if (++rows_ > usage_rows_max) {
      return fail(Code::TooLarge,
                  fmt::format("since {}, there are more than {} hourly totals to read; start later",
                              format_timestamp(since_), usage_rows_max));
    }
    if (!namespaces_.empty() && !namespaces_.contains(key.ns)) return {};
    const auto [at, is_new] =
        totals_.try_emplace({{}, key.ns, by_ == UsageGrouping::Queue ? key.queue : Text()});
    LedgerRow& total = at->second;
    cells_ -= is_new ? 0 : 1 + total.resources.size();
    if (key.hour < until_)
      total.add(LedgerRow{row.admissions, row.preemptions, row.waited, row.wait_max});
    for (const LedgerResource& resource : row.resources) {
      total.add(LedgerResource{.name = resource.name, .held = share_of(key.hour, resource)});
    }
    cells_ += 1 + total.resources.size();
    if (cells_ <= usage_cells_max) return {};
    return fail(Code::TooLarge,
                fmt::format("the report would have more than {} queues and resources; ask by "
                            "namespace, or for some namespaces",
                            usage_cells_max));
  }

  UsageReport report() const {
    UsageReport report{since_, until_};
    for (const auto& [key, row] : totals_) {
      UsageTotal total{.ns = key.ns,
                       .queue = key.queue,
                       .admissions = row.admissions,
                       .wait_max = row.wait_max,
                       .preemptions = row.preemptions};
      if (row.admissions > 0) total.wait_mean = Duration(row.waited / row.admissions);
      for (const LedgerResource& resource : row.resources) {
        // If wall time steps back, a unit can end before it has started.
        if (static_cast<Int128>(resource.held) <= 0) continue;
        total.resources.push_back({resource.name, resource_hours(resource)});
      }
      if (total == UsageTotal{key.ns, key.queue}) continue;
      report.totals.push_back(std::move(total));
    }
    return report;
  }

 private:
  Sum share_of(Timestamp hour, const LedgerResource& resource) const {
    const Sum throughout = resource.change * (until_ - since_).count();
    if (hour == LedgerKey::running) return throughout;
    if (hour >= until_) return -throughout;
    return resource.held - resource.change * (hour + ledger_period - since_).count();
  }

  UsageGrouping by_;
  std::set<Text> namespaces_;
  Timestamp since_;
  Timestamp until_;
  Ledger totals_;  // With no hour.
  std::uint64_t rows_ = 0;
  std::size_t cells_ = 0;
};

}  // namespace

Result<UsageReport> report_usage(Snapshot& snapshot, const UsageQuery& query, Timestamp now) {
  if (query.until && *query.until < query.since) {
    return invalid("until", "must not be before the start of the range");
  }
  now = std::max(now, snapshot.parts().head.time);  // Wall time can step back.
  if (query.since > now) return invalid("since", "must not be in the future");
  const Timestamp since = hour_within(query.since, now);
  const Timestamp until = query.until && *query.until < now ? hour_within(*query.until, now) : now;
  UsageSums sums(query, since, until);
  SLUICE_TRY(scan_ledger(snapshot, snapshot.head(), since,
                         [&](const auto& key, const auto& row) { return sums.add(key, row); }));
  return sums.report();
}

}  // namespace sluice::storage
