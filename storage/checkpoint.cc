#include "storage/checkpoint.h"

#include "storage/bytes.h"
#include "storage/ledger_table.h"
#include "storage/offline.h"
#include "storage/seed.h"
#include "storage/snapshot_parts.h"
#include "storage/table_check.h"

namespace sluice::storage {
namespace {

// A part is its subject and then items, each with its length. The subjects come in this order.
enum class Subject : std::uint8_t { Objects, Hours, Floor, Entries, Head };

constexpr std::size_t part_bytes = limits::mib;

struct Landmark {
  Uid store;
  JournalPosition position;

  bool operator==(const Landmark&) const = default;
};

class PartWriter {
 public:
  explicit PartWriter(const PartSink& send) : send_(send) {}

  Result<> add(Subject subject, std::string_view item) {
    if (subject != subject_ || part_.size() >= part_bytes) SLUICE_TRY(flush());
    if (part_.empty()) append_value(part_, subject_ = subject);
    append_text(part_, item);
    return {};
  }

  Result<> add(Subject subject, const Landmark& landmark) {
    std::string item;
    append_value(item, landmark);
    return add(subject, item);
  }

  Result<> flush() { return part_.empty() ? Result<>() : send_(std::exchange(part_, {})); }

 private:
  const PartSink& send_;
  Subject subject_{};
  std::string part_;
};

tl::unexpected<Error> unsound(std::string_view how) {
  return fail(Code::Damaged, "the checkpoint " + std::string(how));
}

class CopyBuilder {
 public:
  CopyBuilder(Directory directory, const Identity& identity, std::unique_ptr<Seed> seed)
      : directory_(std::move(directory)), identity_(identity), seed_(std::move(seed)) {}

  bool is_whole() const { return !seed_ && !store_; }

  Result<> add(std::string_view part) {
    ByteReader reader(part);
    const auto subject = reader.value<Subject>();
    std::vector<std::string> items;
    while (reader.ok() && !reader.rest().empty()) items.emplace_back(reader.text());
    if (!reader.ok() || items.empty() || (subject <= Subject::Floor) != (seed_ != nullptr)) {
      return unsound("has a part that is broken or out of order");
    }
    if (subject == Subject::Entries) return add_entries(items);
    if (subject > Subject::Hours) {
      const auto landmark = ByteReader(items.front()).value<Landmark>();
      return subject == Subject::Floor ? begin_history(landmark) : end_history(landmark);
    }
    for (const std::string& item : items) {
      SLUICE_TRY(subject == Subject::Objects ? add_object(item) : add_hour(item));
    }
    return {};
  }

 private:
  Result<> add_object(std::string_view item) {
    return codec::decode_record(item)
        .and_then([](codec::Record record) { return codec::to_change(std::move(record), nullptr); })
        .and_then([&](const Change& change) { return seed_->add(*change.object); });
  }

  Result<> add_hour(std::string_view item) {
    ByteReader reader(item);
    const LedgerKey key{reader.value<Timestamp>(), reader.text(), reader.text()};
    const LedgerRow row = read_row(reader);
    if (!reader.ok()) return unsound("has a broken usage total");
    return seed_->add(key, row);
  }

  // The seed works the digests out anew, so equal positions mean that nothing is missing.
  Result<> begin_history(const Landmark& floor) {
    SLUICE_TRY(std::exchange(seed_, nullptr)->finish(identity_, floor.position));
    auto opened = Store::open(
        {.directory = directory_.path(), .reserve_bytes = 0, .disk = directory_.shared_disk()});
    SLUICE_TRY(opened);
    store_ = std::move(*opened);
    return require_at(floor);
  }

  Result<> add_entries(std::span<const std::string> entries) {
    SLUICE_TRY(store_->append(entries));
    while (store_->unfolded_bytes() > Store::fold_bytes_due) SLUICE_TRY(store_->fold());
    return {};
  }

  Result<> end_history(const Landmark& head) {
    SLUICE_TRY(require_at(head));
    return std::exchange(store_, nullptr)->close();
  }

  Result<> require_at(const Landmark& landmark) const {
    if (landmark == Landmark{identity_.id, store_->head()}) return {};
    return unsound("does not add up to the store that it should be");
  }

  Directory directory_;
  Identity identity_;
  std::unique_ptr<Seed> seed_;    // Until the floor,
  std::unique_ptr<Store> store_;  // and from there to the head.
};

Result<> check_copy(const Directory& copy, const Progress& progress) {
  auto written = open_read_only(copy.path(), copy.shared_disk());
  SLUICE_TRY(written);
  Findings findings;
  SLUICE_TRY(check_tables(written->snapshot, findings, progress));
  if (findings.empty()) return {};
  return unsound("does not verify: " + findings.lines().front());
}

}  // namespace

Result<> send_checkpoint(Snapshot& source, const PartSink& send) {
  Snapshot::Parts& store = source.parts();
  PartWriter parts(send);
  std::string item;
  SLUICE_TRY(source.scan({}, source.floor(), [&](const ObjectPtr& object) {
    item.clear();
    codec::append_record(item, ChangeType::Created, Cause::Imported, {}, *object,
                         codec::Extent::Whole);
    return parts.add(Subject::Objects, item);
  }));
  SLUICE_TRY(scan_hours(source, source.floor(), [&](const LedgerKey& key, const LedgerRow& row) {
    item.clear();
    append_value(item, key.hour);
    append_text(item, key.ns);
    append_text(item, key.queue);
    append_row(item, row);
    return parts.add(Subject::Hours, item);
  }));
  SLUICE_TRY(parts.add(Subject::Floor, {store.id, store.floor}));
  for (JournalPosition reached = store.floor; reached.revision < store.head.revision;) {
    const Result<Entry> entry = store.journal.entry_after(reached);
    SLUICE_TRY(entry);
    SLUICE_TRY(parts.add(Subject::Entries, entry->bytes));
    reached = entry->header.end;
  }
  SLUICE_TRY(parts.add(Subject::Head, {store.id, store.head}));
  return parts.flush();
}

Result<> receive_checkpoint(const Directory& directory, const Identity& identity,
                            const PartSource& next, const Progress& progress) {
  const auto lock = directory.lock();
  SLUICE_TRY(lock);
  const Result<Directory> copy = directory.replacement();
  SLUICE_TRY(copy);
  Result<> built = Seed::begin(*copy, Seed::Purpose::Copy).and_then([&](auto seed) -> Result<> {
    for (CopyBuilder builder(*copy, identity, std::move(seed)); !builder.is_whole();) {
      SLUICE_TRY(next().and_then([&](const std::string& part) { return builder.add(part); }));
    }
    return check_copy(*copy, progress);
  });
  if (built) return directory.replace();
  std::ignore = directory.replacement();  // For the space.
  return built;
}

Result<> complete_replacement(const Directory& directory) {
  if (!directory.is_being_replaced()) return {};
  const auto lock = directory.lock();
  SLUICE_TRY(lock);
  return directory.resume_replacing();
}

}  // namespace sluice::storage
