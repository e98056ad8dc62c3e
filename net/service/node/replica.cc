#include "net/service/node/replica.h"

#include <fmt/core.h>

#include <utility>

#include "net/service/memory/residency.h"
#include "net/service/node/supervisor.h"
#include "net/service/pipeline.h"
#include "storage/codec/record.h"
#include "storage/journal_entry.h"
#include "storage/offline/checkpoint.h"

namespace sluice::service {

// A commit that lacks only what the engine knows: the versions that its changes replace.
struct Replica::Arrival {
  std::shared_ptr<Batch> batch = std::make_shared<Batch>();
  std::vector<codec::Record> records;

  Result<> unpack(std::string_view entry, codec::RecordDecoder& decoder) {
    Result<storage::Commit> commit = storage::Commit::of_entry(entry);
    SLUICE_TRY(commit);
    batch->commit = *std::move(commit);
    const auto transactions = storage::unpack_transactions(entry);
    SLUICE_TRY(transactions);
    for (const storage::JournalTransaction& note : *transactions) {
      batch->transaction_ends.push_back(number(next(note.last)) - number(batch->commit.first()));
    }
    records.reserve(batch->commit.change_count());
    for (std::size_t index = 0; index < batch->commit.change_count(); ++index) {
      Result<codec::Record> record = decoder.decode(batch->commit.records(index));
      SLUICE_TRY(record);
      records.push_back(*std::move(record));
    }
    return {};
  }
};

namespace {

// A dependency that had failed before the unit began to wait may be on disk. Should this node come
// to lead, it has to say so.
void add_awaited(const codec::Record& record, const Engine& engine, std::vector<Wanted>& wanted) {
  if (!record.has_definition || record.key.kind != Kind::Unit ||
      !engine.has_unloaded(record.key.ns))
    return;
  const Object& unit = record.object;
  for (const std::size_t place :
       awaited_places(progress_of(unit.status_as<UnitStatus>()).awaited)) {
    wanted.push_back({{Kind::Unit, record.key.ns, unit.spec_as<UnitSpec>().start->after[place]}});
  }
}

}  // namespace

// The entries of one follow(), on their way.
struct Replica::Arrivals {
  std::vector<std::string> entries;
  std::shared_ptr<codec::RecordDecoder> decoder;  // Another one means that it has stopped since.
  Task done;
  std::vector<Arrival> commits;
  Residency::Pin previous;
};

const NodeState& Replica::state() const { return supervisor_.state(); }

Result<> Replica::check_room() const {
  return state().leads() ? group_->check_room(head()) : Result<>();
}

void Replica::catch_up(Return<void> to) {
  if (!state().follows()) return pipeline_.answer(std::move(to), {});
  if (state().is_cut_off()) {
    return pipeline_.answer(std::move(to), tl::unexpected(supervisor_.unavailable()));
  }
  questions_.push_back(std::move(to));
  group_->ask_for_head(++last_question_);
}

void Replica::start() {
  if (group_ == nullptr) return;
  decoder_ = std::make_shared<codec::RecordDecoder>();
  group_->start(*this);
}

void Replica::stop() {
  if (!std::exchange(decoder_, nullptr)) return;
  group_->stop();
  on_relief_ = nullptr;
  answer_questions(last_question_, fail(Code::Unavailable, "the node has stopped following"));
}

void Replica::note_relief() {
  if (on_relief_) std::exchange(on_relief_, nullptr)();
}

storage::JournalPosition Replica::head() const { return workers_.store()->head(); }
Duration Replica::commit_age() const { return pipeline_.commit_age(); }

// Decoding comes first, so that nothing is stored that could not be loaded again.
void Replica::follow(std::vector<std::string> entries, Task done) {
  const auto arrivals =
      std::make_shared<Arrivals>(Arrivals{std::move(entries), decoder_, std::move(done)});
  workers_.run<void>(
      Lane::Commit,
      [all = arrivals.get()]() -> Result<> {
        for (const std::string& entry : all->entries) {
          SLUICE_TRY(all->commits.emplace_back().unpack(entry, *all->decoder));
        }
        return {};
      },
      [this, arrivals](const Result<>& decoded) {
        if (arrivals->decoder != decoder_) return;
        decoded ? fetch_previous(arrivals) : give_up(decoded.error());
      });
}

// Before the entries are stored, since folding them replaces those versions.
void Replica::fetch_previous(const std::shared_ptr<Arrivals>& arrivals) {
  const Revision head = pipeline_.engine().head();
  std::vector<Wanted> wanted;
  for (const Arrival& arrival : arrivals->commits) {
    for (const codec::Record& record : arrival.records) {
      if (record.previous != Revision{} && record.previous <= head) wanted.push_back({record.key});
      add_awaited(record, pipeline_.engine(), wanted);
    }
  }
  arrivals->previous = residency_.fetch(std::move(wanted), [this, arrivals](const Result<>&) {
    if (arrivals->decoder == decoder_) store_and_publish(arrivals);
  });
}

void Replica::store_and_publish(const std::shared_ptr<Arrivals>& arrivals) {
  workers_.run<void>(
      Lane::Commit,
      [all = arrivals.get(), &alarms = alarms_, store = workers_.store()]() -> Result<> {
        const Instant begun = alarms.now().steady;
        SLUICE_TRY(store->append(all->entries));
        for (Arrival& each : all->commits) each.batch->write_time = alarms.now().steady - begun;
        return {};
      },
      [this, arrivals](const Result<>& stored) {
        if (arrivals->decoder != decoder_) return;
        if (!stored) return give_up(stored.error());
        for (Arrival& arrival : arrivals->commits) {
          if (const Result<> shown = publish(arrival); !shown) return give_up(shown.error());
        }
        on_relief_ = arrivals->done;
        if (!pipeline_.congested()) note_relief();
      });
}

Result<> Replica::publish(Arrival& arrival) {
  Engine& engine = pipeline_.engine();
  arrival.batch->changes.reserve(arrival.records.size());
  for (codec::Record& record : arrival.records) {
    ObjectPtr previous = engine.find(record.key);
    if ((previous ? previous->revision : Revision{}) != record.previous) {
      return fail(Code::Damaged,
                  fmt::format("revision {} of the group's log does not follow this node's {}",
                              number(record.revision), to_string(record.key)));
    }
    Result<Change> change = codec::to_change(std::move(record), previous.get());
    SLUICE_TRY(change);
    change->previous = std::move(previous);
    engine.put(arrival.batch->changes.emplace_back(*std::move(change)));
  }
  pipeline_.announce(arrival.batch);
  return {};
}

void Replica::caught_up(std::uint64_t question) { answer_questions(question, {}); }

void Replica::answer_questions(std::uint64_t last, const Result<>& answer) {
  for (; !questions_.empty() && last_question_ - questions_.size() < last; questions_.pop_front()) {
    pipeline_.answer(std::move(questions_.front()), answer);
  }
}

void Replica::set_leader(std::string leader, std::optional<UnreadyReason> unready) {
  supervisor_.follow(std::move(leader), std::move(unready));
  if (!state().is_cut_off()) return;
  answer_questions(last_question_, tl::unexpected(supervisor_.unavailable()));
}

void Replica::lead(std::string own_address, Instant until) {
  pipeline_.extend_lease(until);
  if (state().leads()) return;
  caught_up(last_question_);
  supervisor_.lead(std::move(own_address));
}

void Replica::give_up(const Error& cause) { supervisor_.fail(cause); }

void Replica::send_checkpoint(Offer offer, Reply<> done) {
  if (!state().has_store() || state().is_stopping()) {
    return done(tl::unexpected(supervisor_.unavailable()));
  }
  const auto send = [&workers = workers_,
                     offer = std::move(offer)](const std::string& part) -> Result<> {
    while (!workers.winding_down()) {
      const Result<bool> taken = offer(part);
      SLUICE_TRY(taken);
      if (*taken) return {};
    }
    return fail(Code::Unavailable, "the store is being closed");
  };
  workers_.run<void>(Lane::Backup, workers_.on_snapshot<void>([send](storage::Snapshot& snapshot) {
    return storage::send_checkpoint(snapshot, send);
  }),
                     std::move(done));
}

}  // namespace sluice::service
