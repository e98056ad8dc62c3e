#include "storage/loading.h"

#include <array>
#include <future>
#include <utility>
#include <vector>

#include "storage/object_table.h"

namespace sluice::storage {
namespace {

constexpr std::size_t decode_batch_bytes = 4 * limits::mib;
// The one thread that reads and visits cannot keep more decoders busy.
constexpr std::size_t decoder_count = 3;

bool is_at_object(const Cursor& rows) {
  return rows.valid() && rows.key().starts_with(live::object_rows);
}

tl::unexpected<Error> unreadable_live_row() {
  return fail(Code::Damaged, "an object in the table `live` cannot be read");
}

// Some objects' records, which one thread reads and another decodes.
class DecodeBatch {
 public:
  // Returns their share of the digest.
  Result<std::uint64_t> read(Cursor& rows) {
    bytes_.clear();
    large_sizes_.clear();
    extents_.clear();
    std::uint64_t digest = 0;
    while (is_at_object(rows) && bytes_.size() < decode_batch_bytes) {
      const Result<Revision> revision = read_object(rows);
      SLUICE_TRY(revision);
      digest += digest_of(*revision);
    }
    return digest;
  }

  void start_decoding(std::launch where) {
    decoded_ = std::async(where, &DecodeBatch::decode, this);
  }
  Result<std::vector<ObjectPtr>> take_objects() {
    return decoded_.valid() ? decoded_.get() : std::vector<ObjectPtr>();
  }

 private:
  struct Extent {
    std::size_t definition = 0;
    std::size_t status = 0;
    std::size_t large_sizes = 0;
  };

  Result<Revision> read_object(Cursor& rows) {
    if (rows.key().back() != live::definition_part) return unreadable_live_row();
    ByteReader first(rows.value());
    const auto revision = first.value<Revision>();
    Extent& extent = extents_.emplace_back(Extent{.large_sizes = first.value<std::uint32_t>()});
    for (std::size_t left = extent.large_sizes; left > 0 && first.ok(); --left) {
      large_sizes_.push_back(first.value<std::uint32_t>());
    }
    if (!first.ok()) return unreadable_live_row();
    extent.definition = first.rest().size();
    bytes_ += first.rest();
    SLUICE_TRY(rows.next());
    if (!is_at_object(rows) || rows.key().back() != live::status_part) return revision;

    ByteReader second(rows.value());
    const auto later = second.value<Revision>();
    if (later > revision) {
      extent.status = second.rest().size();
      bytes_ += second.rest();
    }
    SLUICE_TRY(rows.next());
    return std::max(revision, later);
  }

  Result<std::vector<ObjectPtr>> decode() {
    std::vector<ObjectPtr> objects;
    objects.reserve(extents_.size());
    ByteReader records(bytes_);
    std::span<const std::uint32_t> sizes = large_sizes_;
    for (const Extent& extent : extents_) {
      const std::string_view whole = records.bytes(extent.definition);
      auto object = decode_object(whole, records.bytes(extent.status), decoder_,
                                  sizes.first(extent.large_sizes));
      SLUICE_TRY(object);
      objects.push_back(std::move(*object));
      sizes = sizes.subspan(extent.large_sizes);
    }
    return objects;
  }

  std::string bytes_;
  std::vector<std::uint32_t> large_sizes_;
  std::vector<Extent> extents_;
  codec::RecordDecoder decoder_;
  std::future<Result<std::vector<ObjectPtr>>> decoded_;  // Last, since destroying it waits.
};

Result<FinishedTotals> load_all(const Store& store,
                                const std::function<Result<>(ObjectPtr)>& visit) {
  Cursor rows = store.database().cursor(Table::Live);
  Result<FinishedTotals> finished = read_finished_totals(rows);
  SLUICE_TRY(finished);
  SLUICE_TRY(rows.seek({&live::object_rows, 1}));
  std::array<DecodeBatch, decoder_count> batches;
  std::uint64_t digest = 0;
  for (std::size_t turn = 0, idle_turns = 0; idle_turns < batches.size(); ++turn) {
    DecodeBatch& batch = batches[turn % batches.size()];
    auto objects = batch.take_objects();
    SLUICE_TRY(objects);
    if (is_at_object(rows)) {
      const auto read = batch.read(rows);
      SLUICE_TRY(read);
      digest += *read;
      // The last batch is decoded here, so that a small store needs no thread.
      batch.start_decoding(is_at_object(rows) ? std::launch::async : std::launch::deferred);
    } else {
      ++idle_turns;
    }
    for (ObjectPtr& object : *objects) SLUICE_TRY(visit(std::move(object)));
  }
  for (const auto& [ns, totals] : *finished) digest += totals.digest;
  SLUICE_TRY(require_digest(store.head(), digest));
  return finished;
}

}  // namespace

Result<FinishedTotals> load_objects(const Store& store,
                                    const std::function<Result<>(ObjectPtr)>& visit) {
  return store.with_advice(load_all(store, visit));
}

}  // namespace sluice::storage
