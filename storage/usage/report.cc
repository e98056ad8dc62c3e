#include "storage/usage/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/model/quantity.h"

namespace sluice::storage {
namespace {

constexpr std::uint64_t usage_rows_max = 4'000'000;
// A report has a cell for each total and one for each resource of it. This many fit in one frame.
constexpr std::size_t usage_cells_max = 30'000;

Timestamp hour_within(Timestamp time, Timestamp now) {
  return std::chrono::floor<std::chrono::hours>(std::clamp(time, std::min(Timestamp{}, now), now));
}

double resource_hours(const ResourceCharge& resource) {
  const double amounts_per_unit =
      static_cast<double>(to_amount(resource.name, {Decimal::nanos_per_unit}));
  return static_cast<double>(resource.held) / (amounts_per_unit * usage_period.count());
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

  Result<> add(const UsageKey& key, const UsageRow& row) {
    if (++rows_ > usage_rows_max) {
      return fail(Code::TooLarge,
                  fmt::format("since {}, there are more than {} hourly totals to read; start later",
                              format_timestamp(since_), usage_rows_max));
    }
    if (!namespaces_.empty() && !namespaces_.contains(key.ns)) return {};
    const auto [at, is_new] = totals_.try_emplace(group_of(key));
    UsageRow& total = at->second;
    cells_ -= is_new ? 0 : 1 + total.resources.size();
    if (key.hour < until_)
      total.add(UsageRow{row.admissions, row.preemptions, row.waited, row.wait_max});
    for (const ResourceCharge& resource : row.resources) {
      total.add(ResourceCharge{.name = resource.name, .held = share_of(key.hour, resource)});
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
                       .preemptions = row.preemptions,
                       .owner = key.owner};
      if (row.admissions > 0) total.wait_mean = Duration(row.waited / row.admissions);
      for (const ResourceCharge& resource : row.resources) {
        // If wall time steps back, a unit can end before it has started.
        if (static_cast<Int128>(resource.held) <= 0) continue;
        total.resources.push_back({resource.name, resource_hours(resource)});
      }
      if (total == UsageTotal{.ns = key.ns, .queue = key.queue, .owner = key.owner}) continue;
      report.totals.push_back(std::move(total));
    }
    return report;
  }

 private:
  UsageKey group_of(const UsageKey& key) const {
    if (by_ == UsageGrouping::Owner) return {.owner = key.owner};
    return {.ns = key.ns, .queue = by_ == UsageGrouping::Queue ? key.queue : Text()};
  }

  WrappingSum share_of(Timestamp hour, const ResourceCharge& resource) const {
    const WrappingSum throughout = resource.change * (until_ - since_).count();
    if (hour == UsageKey::running) return throughout;
    if (hour >= until_) return -throughout;
    return resource.held - resource.change * (hour + usage_period - since_).count();
  }

  UsageGrouping by_;
  std::set<Text> namespaces_;
  Timestamp since_;
  Timestamp until_;
  UsageRows totals_;  // With no hour.
  std::uint64_t rows_ = 0;
  std::size_t cells_ = 0;
};

}  // namespace

Result<UsageReport> make_usage_report(const UsageQuery& query, Timestamp now,
                                      const UsageScan& scan) {
  if (query.until && *query.until < query.since) {
    return invalid("until", "must not be before the start of the range");
  }
  if (query.since > now) return invalid("since", "must not be in the future");
  const Timestamp since = hour_within(query.since, now);
  const Timestamp until = query.until && *query.until < now ? hour_within(*query.until, now) : now;
  UsageSums sums(query, since, until);
  SLUICE_TRY(scan(since, [&](const auto& key, const auto& row) { return sums.add(key, row); }));
  return sums.report();
}

}  // namespace sluice::storage
