#include "net/service/node/replica.h"

#include <fmt/core.h>

#include <utility>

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

void Replica::follow(std::vector<std::string> entries, Task done) {
  using Arrivals = std::vector<Arrival>;
  // Decoding comes first, so that nothing is stored that could not be loaded again.
  auto store_them = [entries = std::move(entries), decoder = decoder_, &alarms = alarms_,
                     store = workers_.store()]() -> Result<Arrivals> {
    Arrivals arrivals;
    for (const std::string& entry : entries) {
      SLUICE_TRY(arrivals.emplace_back().unpack(entry, *decoder));
    }
    const Instant begun = alarms.now().steady;
    SLUICE_TRY(store->append(entries));
    for (Arrival& arrival : arrivals) arrival.batch->write_time = alarms.now().steady - begun;
    return arrivals;
  };
  workers_.run<Arrivals>(
      Lane::Commit, std::move(store_them),
      [this, decoder = decoder_, done = std::move(done)](Result<Arrivals> arrivals) {
        if (decoder != decoder_) return;
        if (!arrivals) return give_up(arrivals.error());
        for (Arrival& arrival : *arrivals) {
          if (const Result<> shown = publish(arrival); !shown) return give_up(shown.error());
        }
        on_relief_ = done;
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
