#include "storage/offline/checkpoint.h"

#include "storage/db/bytes.h"
#include "storage/object_records.h"
#include "storage/offline/copy_store.h"

namespace sluice::storage {
namespace {

// A part is its type and then items, each with its length. The types come in this order.
enum class PartType : std::uint8_t { Objects, Usage, Floor, Entries, Head };

constexpr std::size_t part_bytes = limits::mib;

// The one item of a Floor or Head part.
struct PositionItem {
  Uid store;
  JournalPosition position;

  bool operator==(const PositionItem&) const = default;
};

// The sink that packs a store into parts.
class PartWriter : public StoreSink {
 public:
  PartWriter(Uid store, const PartSink& send) : store_(store), send_(send) {}

  Result<> add_object(const Object& object) override {
    item_.clear();
    append_imported_record(item_, object);
    return add(PartType::Objects, item_);
  }

  Result<> add_usage(const UsageKey& key, const UsageRow& row) override {
    item_.clear();
    append_usage_key(item_, key);
    append_usage_row(item_, row);
    return add(PartType::Usage, item_);
  }

  Result<> end_floor(const JournalPosition& floor) override {
    return add_position(PartType::Floor, floor);
  }

  Result<> add_entry(std::string_view entry) override { return add(PartType::Entries, entry); }

  Result<> end_journal(const JournalPosition& head) override {
    SLUICE_TRY(add_position(PartType::Head, head));
    return flush();
  }

 private:
  Result<> add_position(PartType type, const JournalPosition& position) {
    item_.clear();
    append_value(item_, PositionItem{store_, position});
    return add(type, item_);
  }

  Result<> add(PartType type, std::string_view item) {
    if (type != type_ || part_.size() >= part_bytes) SLUICE_TRY(flush());
    if (part_.empty()) append_value(part_, type_ = type);
    append_text(part_, item);
    return {};
  }

  Result<> flush() { return part_.empty() ? Result<>() : send_(std::exchange(part_, {})); }

  Uid store_;
  const PartSink& send_;
  PartType type_{};
  std::string part_;
  std::string item_;
};

tl::unexpected<Error> bad_checkpoint(std::string_view how) {
  return fail(Code::Damaged, "the checkpoint " + std::string(how));
}

// Unpacks parts into a copy.
class PartReader {
 public:
  PartReader(Uid store, DirectorySink& copy) : store_(store), copy_(copy) {}

  bool done() const { return done_; }

  Result<> read(std::string_view part) {
    ByteReader reader(part);
    const auto type = reader.value<PartType>();
    std::vector<std::string_view> items;
    while (reader.ok() && !reader.rest().empty()) items.push_back(reader.text());
    if (!reader.ok() || items.empty() || (type <= PartType::Floor) != copy_.takes_state()) {
      return bad_checkpoint("has a part that is broken or out of order");
    }
    if (type == PartType::Floor || type >= PartType::Head) return read_position_item(items.front());
    for (const std::string_view item : items) {
      SLUICE_TRY(type == PartType::Objects ? read_object(item)
                 : type == PartType::Usage ? read_usage(item)
                                           : copy_.add_entry(item));
    }
    return {};
  }

 private:
  Result<> read_object(std::string_view item) {
    return codec::decode_record(item)
        .and_then([](codec::Record record) { return codec::to_change(std::move(record), nullptr); })
        .and_then([&](const Change& change) { return copy_.add_object(*change.object); });
  }

  Result<> read_usage(std::string_view item) {
    ByteReader reader(item);
    const UsageKey key = read_usage_key(reader);
    const UsageRow row = read_usage_row(reader);
    if (!reader.ok()) return bad_checkpoint("has a broken usage total");
    return copy_.add_usage(key, row);
  }

  // The copy computes its own digests, so equal positions mean that nothing is missing.
  Result<> read_position_item(std::string_view item) {
    const auto sent = ByteReader(item).value<PositionItem>();
    done_ = !copy_.takes_state();
    SLUICE_TRY(done_ ? copy_.end_journal(sent.position) : copy_.end_floor(sent.position));
    if (sent == PositionItem{store_, copy_.head()}) return {};
    return bad_checkpoint("does not add up to the store that it should be");
  }

  Uid store_;
  DirectorySink& copy_;
  bool done_ = false;
};

Result<> receive_into(const Directory& target, const Identity& identity, const PartSource& next,
                      const Progress& progress) {
  DirectorySink copy(target, identity);
  SLUICE_TRY(copy.create());
  for (PartReader reader(identity.id, copy); !reader.done();) {
    SLUICE_TRY(next().and_then([&](const std::string& part) { return reader.read(part); }));
  }
  const auto fault = find_fault_in_copy(target, progress);
  SLUICE_TRY(fault);
  if (*fault) return bad_checkpoint("does not verify: " + **fault);
  return {};
}

}  // namespace

Result<> send_checkpoint(Snapshot& source, const PartSink& send) {
  PartWriter parts(source.store_id(), send);
  return copy_store(source, parts);
}

Result<> receive_checkpoint(const Directory& directory, const Identity& identity,
                            const PartSource& next, const Progress& progress) {
  const auto lock = directory.lock();
  SLUICE_TRY(lock);
  const Result<Directory> copy = directory.replacement();
  SLUICE_TRY(copy);
  Result<> received = receive_into(*copy, identity, next, progress);
  if (received) return directory.replace();
  std::ignore = directory.replacement();  // Wipes the partial copy, to free its space.
  return received;
}

Result<> complete_replacement(const Directory& directory) {
  if (!directory.is_being_replaced()) return {};
  const auto lock = directory.lock();
  SLUICE_TRY(lock);
  return directory.resume_replacing();
}

}  // namespace sluice::storage
