#include "tests/simulation/simulator/offline_tools.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <vector>

#include "storage/db/directory.h"
#include "storage/offline/read_only.h"
#include "storage/offline/restore.h"
#include "storage/offline/upgrade.h"
#include "storage/offline/verify.h"
#include "tests/support/disk/format_1.h"
#include "tests/support/files.h"

namespace sluice::test {
namespace {

Result<Found> open_and_read(const storage::StoreOptions& options) {
  const auto store = storage::Store::open(options);
  SLUICE_TRY(store);
  auto snapshot = (*store)->snapshot();
  SLUICE_TRY(snapshot);
  return read_contents(*snapshot);
}

bool lose_power_if_failed(Context& context, FaultyDisk& disk, const std::string& work) {
  disk.mend();
  if (!disk.has_failed()) return false;
  context.count("crashes");
  context.count("crashes with loss of power");
  context.count("crashes in " + work);
  disk.lose_power(context.rng);
  return true;
}

}  // namespace

void compact_offline(Context& context, Machine& machine) {
  machine.disk().fail_after(context.rng.below(150));
  if (const auto store = storage::Store::open(machine.store_options())) {
    if ((*store)->compact() && (*store)->close()) context.count("compactions");
  }
  lose_power_if_failed(context, machine.disk(), "a compaction");
}

void interrupt_an_upgrade(Context& context, Machine& machine) {
  const storage::StoreOptions& options = machine.store_options();
  const storage::Directory store(options.directory, options.disk);
  machine.disk().report_free_bytes(1024 * limits::mib);
  const auto is_closed = [](const auto& opened) { return opened->close(); };
  if (!storage::open_upgraded(options).and_then(is_closed)) return;
  if (!turn_into_format_1(store)) throw std::runtime_error("the store cannot be put in format 1");
  for (int tries = context.rng.below(4); tries > 0; --tries) {
    machine.disk().fail_after(context.rng.below(250));
    std::ignore = storage::open_upgraded(options);
    lose_power_if_failed(context, machine.disk(), "an upgrade");
  }
  // Here, since the server may find the disk full. Its start shows whether the store is whole.
  if (storage::open_upgraded(options)) context.count("upgrades");
}

void restore_backup(Context& context, Machine& machine, const std::string& backup,
                    const std::string& directory) {
  Restore record{.store_id = {context.history.store_id.high + 1, context.history.store_id.low}};
  storage::RestoreOptions options{.from = backup,
                                  .directory = directory,
                                  .disk = machine.store_options().disk,
                                  .new_id = record.store_id};
  const Timestamp now = machine.executor().now().wall;
  const Result<Revision>& chosen = context.rng.pick(context.history.backups).head;
  if (chosen && !context.rng.one_in(3)) {
    record.asked = record.revision = *chosen;
    options.at = *chosen;
    machine.disk().fail_after(context.rng.below(80));
  }
  auto report = storage::restore(options, now);
  const bool interrupted =
      record.asked && lose_power_if_failed(context, machine.disk(), "a restore");
  if (interrupted && !report) report = storage::restore(options, now);

  machine.serve_from(directory);
  // The interrupted one may have got as far as its last step.
  if (report || (interrupted && report.error().code == Code::AlreadyExists)) {
    if (report) record.revision = report->revision;
    if (context.rng.one_in(2)) machine.disk().lose_power(context.rng);
    record.found = open_and_read(machine.store_options());
  } else {
    record.found = tl::unexpected(report.error());
  }
  context.history.restore = std::move(record);
  context.count("restores");
}

void verify_offline(Context& context, Machine& machine) {
  const storage::StoreOptions& options = machine.store_options();
  auto store = storage::open_read_only(options.directory, options.disk);
  const auto result = store.and_then([](auto& opened) { return storage::verify(opened.snapshot); });
  std::ranges::copy(result ? result->findings : std::vector{to_string(result.error())},
                    std::back_inserter(context.history.findings));
}

void damage_copy(Context& context, Machine& machine) {
  namespace fs = std::filesystem;
  const storage::Directory original(machine.store_options().directory);
  // The loss of a commit that is newer than the mark cannot be told from a torn write.
  if (original.read_high_water_mark() != context.history.head()) return;
  const storage::Directory copy(machine.path("damaged"));
  fs::remove_all(copy.path());
  fs::copy(original.path(), copy.path(), fs::copy_options::recursive);

  std::vector<fs::path> files;
  for (const auto& [path, bytes] : files_in(copy.database())) {
    const bool holds_data = path.ends_with(".sst") || path.ends_with(".log") ||
                            path.find("/MANIFEST-") != std::string::npos;
    if (holds_data && !bytes.empty()) files.emplace_back(path);
  }
  const fs::path& file = context.rng.pick(files);
  const std::size_t offset = context.rng.any() % fs::file_size(file);
  flip_bit(file, offset, context.rng.below(8));

  const auto before = files_in(copy.path());
  const Result<Found> opened =
      open_and_read({.directory = copy.path(), .reserve_bytes = 0, .disk = machine.spare_disk()});
  context.history.damages.push_back(
      {file.filename(), context.history.head(), opened, files_in(copy.path()) != before});
  context.count(opened ? "flipped bits that cost nothing" : "flipped bits that were refused");
}

}  // namespace sluice::test
