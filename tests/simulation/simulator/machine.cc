#include "tests/simulation/simulator/machine.h"

#include <fmt/core.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "storage/offline/upgrade.h"
#include "tests/simulation/checkers/timeline.h"

namespace sluice::test {
namespace {

// Mostly so short that trimming never stops.
storage::Retention some_retention(SeededRandom& rng) {
  using namespace std::chrono_literals;
  static constexpr std::array<Duration, 4> ages{3s, 30s, 5min, 24h};
  static constexpr std::array sizes{16 * limits::kib, 128 * limits::kib, 1024 * limits::mib};
  return {rng.pick(ages), rng.pick(sizes)};
}

template <class T>
T read_or_throw(Result<T> result) {
  if (!result) throw std::runtime_error("the store cannot be read: " + to_string(result.error()));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace

Machine::Machine(Context& context, Task on_exit)
    : context_(context),
      on_exit_(std::move(on_exit)),
      options_{.directory = path("data"),
               .retention = some_retention(context.rng),
               .reserve_bytes = 64 * limits::kib,
               .warn =
                   [&context](std::string_view warning) {
                     if (warning.starts_with("dropped")) context.count("torn logs healed");
                   },
               .disk = background_.disk_on(context.wiring.wrap(disk_.files())),
               .new_id = context.history.store_id},
      executor_(context, background_, [this](Lane lane) {
        if (lane == Lane::Maintenance) read_journal();  // It may be about to trim.
      }) {
  disk_.observe([this](const FaultyDisk::Call& call) { note_disk_call(call); });
}

void Machine::start() {
  stop_ = {};
  const auto log = [this](service::Severity, std::string_view line) {
    if (line.starts_with("recovered")) context_.count("recoveries from a failed write");
  };
  const auto on_stopped = [this](Result<> result) {
    stop_.stopped = context_.tick();
    stop_.result = std::move(result);
  };
  // Mostly none, so that large fields are read back from the disk.
  const std::size_t cache_bytes = context_.rng.one_in(4) ? limits::mib : 0;
  context_.service = &service_.emplace(
      executor_, service::ServiceOptions{.open_store = [this] { return open_store(); },
                                         .log = log,
                                         .on_stopped = on_stopped,
                                         .memory = {.cache_bytes = cache_bytes}});
  service_->start([] {});
}

Result<std::unique_ptr<storage::Store>> Machine::open_store() {
  auto store = storage::open_upgraded(options_);
  SLUICE_TRY(store);
  store_ = store->get();
  read_journal();
  disk_.unobserved([&] {
    storage::Snapshot snapshot = read_or_throw(store_->snapshot());
    context_.history.starts.push_back({context_.tick(), read_or_throw(read_contents(snapshot))});
    context_.known = context_.history.starts.back().found.contents;
    if (snapshot.floor() > context_.history.origin.head)
      context_.count("starts with trimmed history");
  });
  return store;
}

void Machine::read_journal() {
  History& history = context_.history;
  if (store_->head().revision == history.head()) return;
  std::size_t read = history.journal.size();
  disk_.unobserved([&] {
    storage::Snapshot snapshot = read_or_throw(store_->snapshot());
    read_or_throw(history.read_journal(snapshot));
  });
  for (; read < history.journal.size(); ++read) {
    for (const Change& change : history.journal[read].changes) {
      fold(context_.known, change);
      if (!context_.trace) continue;
      context_.trace(
          fmt::format("journal: {} {}", version_name(*change.object), to_string(change.cause)));
    }
  }
}

bool Machine::step() {
  const bool busy = executor_.step();
  if (!is_running() || stop_.stopped == 0) return busy;
  given_up_ = !stop_.result && (!stop_.disk_failed || stop_.result.error().code == Code::Damaged ||
                                stop_.result.error().code == Code::Invalid);
  context_.history.stops.push_back(stop_);
  context_.count(stop_.result ? "clean shutdowns" : "exits on a failing disk");
  kill();
  return true;
}

void Machine::drain() {
  stop_.asked = context_.tick();
  service_->drain();
}

void Machine::kill() {
  on_exit_();
  if (service_ && service_->memory_stats().unit_reads > 0)
    context_.count("runs that read units back");
  // A process that is gone closes no file in good order.
  disk_.frozen([&] {
    executor_.forget();
    service_.reset();
  });
  context_.service = nullptr;
}

std::shared_ptr<storage::Disk> Machine::spare_disk() {
  return background_.disk_on(FaultyDisk().files());
}

void Machine::note_disk_call(const FaultyDisk::Call& call) {
  ++disk_calls_;
  stop_.disk_failed = stop_.disk_failed || call.fails;
  if (!context_.trace) return;
  context_.trace(fmt::format("disk: {} {} {}{}", call.what, call.path, call.bytes,
                             call.fails ? " FAILS" : ""));
}

}  // namespace sluice::test
