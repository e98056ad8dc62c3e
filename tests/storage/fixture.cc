#include "tests/storage/fixture.h"

#include <filesystem>

#include "storage/codec/json/pod_template.h"

namespace sluice::test {

testing::AssertionResult is_refusal(const Error* error, Code code, std::string_view text) {
  if (error == nullptr) return testing::AssertionFailure() << "it succeeded";
  if (error->code == code && to_string(*error).find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "code " << static_cast<int>(error->code) << ": " << to_string(*error);
}

StoreTest::StoreTest() {
  options_.directory = directory_ / "data";
  options_.reserve_bytes = 4096;
  options_.disk = disk_.disk();
  options_.warn = [this](std::string_view warning) { warnings_.emplace_back(warning); };
  open();
}

void StoreTest::record(ChangeType type, Object object, bool redefines) {
  object.revision = object.edited_at = next(head());
  if (redefines) object.defined_at = object.revision;
  const Key key = object.key();
  const Cause cause = type == ChangeType::Created   ? Cause::Created
                      : type == ChangeType::Deleted ? Cause::Deleted
                                                    : Cause::Updated;
  changes_.push_back({type, cause, std::make_shared<Object>(std::move(object)), objects_[key]});
  objects_[key] = type == ChangeType::Deleted ? nullptr : changes_.back().object;
}

void StoreTest::add(Object object) {
  Metadata& metadata = object.definition.edit().metadata;
  metadata.created_at = next(head());
  metadata.creation_time = time_of(metadata.created_at);
  metadata.generation = 1;
  metadata.uid = {1, number(metadata.created_at)};
  record(ChangeType::Created, std::move(object), true);
}

void StoreTest::submit(std::string_view name, std::string_view payload) {
  Object object = unit(name).cpu(1).with([&](UnitSpec& spec) { spec.payload = payload; }).object();
  must(codec::complete_templates(object.definition.edit()));
  add(std::move(object));
}

void StoreTest::set_status(std::string_view name) {
  Object object = *objects_.at(unit_key(name));
  set_condition(object.edit_status<UnitStatus>().conditions,
                {"Seen", Truth::True, "Seen", std::to_string(number(head())), start});
  record(ChangeType::Updated, std::move(object), false);
}

void StoreTest::relabel(std::string_view name, std::string_view team) {
  Object object = *objects_.at(unit_key(name));
  set_label(object.definition.edit().metadata.labels, "team", team);
  record(ChangeType::Updated, std::move(object), true);
}

void StoreTest::remove(std::string_view name) {
  record(ChangeType::Deleted, *objects_.at(unit_key(name)), false);
}

void StoreTest::change_any() {
  const std::string name = std::string("u").append(std::to_string(random_() % 12));
  const auto choice = random_() % 5;
  if (!objects_[unit_key(name)]) {
    submit(name);
  } else if (choice == 0) {
    remove(name);
  } else if (choice == 1) {
    relabel(name, random_() % 2 == 0 ? "red" : "blue");
  } else {
    set_status(name);
  }
}

void StoreTest::end_transaction(const storage::Origin& origin,
                                const std::vector<OperationResult>& results) {
  const auto changes =
      std::span(changes_).subspan(std::exchange(in_transactions_, changes_.size()));
  if (!changes.empty()) commit_.add(changes, time_of(head()), origin, results);
}

Result<> StoreTest::try_commit() {
  end_transaction();
  Result<> appended = store_->append(std::array{commit_.encode(store_->head())});
  commit_.clear();
  return appended;
}

Revision StoreTest::commit() {
  must(try_commit());
  return head();
}

void StoreTest::commit_random(int commits) {
  for (int made = 0; made < commits; ++made) {
    for (auto changes = 1 + random_() % 6; changes > 0; --changes) {
      change_any();
      if (random_() % 2 == 0) end_transaction();
    }
    commit();
  }
}

Result<> StoreTest::try_open() {
  kill();
  return storage::Store::open(options_).map([&](auto opened) { store_ = std::move(opened); });
}

void StoreTest::stop() {
  must(store_->close());
  kill();
}

void StoreTest::reopen() {
  open();
  ASSERT_LE(store_->head().revision, head());
  in_transactions_ = number(store_->head().revision);
  changes_.resize(in_transactions_);
  objects_.clear();
  for (const auto& [key, object] : expected_at(head())) {
    objects_[key] = std::make_shared<Object>(object);
  }
}

void StoreTest::start_afresh() {
  kill();
  disk_.lose_power();
  std::filesystem::remove_all(data());
  changes_.clear();
  objects_.clear();
  in_transactions_ = 0;
  random_.seed(1);
}

void StoreTest::trim_to(Revision revision) {
  while (store_->floor().revision < revision) {
    must(store_->trim(time_of(revision) + options_.retention.age_max));
  }
}

StoreTest::State StoreTest::expected_at(Revision revision) const {
  State state;
  for (const Change& made : std::span(changes_).first(number(revision))) {
    state[made.key()] = *made.object;
    if (made.type == ChangeType::Deleted) state.erase(made.key());
  }
  return state;
}

StoreTest::State StoreTest::state_of(storage::Snapshot& snapshot, Revision revision) {
  State state;
  must(snapshot.scan({}, revision, [&](const ObjectPtr& object) -> Result<> {
    if (state.emplace(object->key(), *object).second) return {};
    return fail(Code::Damaged, to_string(object->key()) + " came twice");
  }));
  return state;
}

void StoreTest::expect_all_kept(storage::Snapshot snapshot) const {
  for (Revision at = snapshot.floor(); at <= snapshot.head(); at = next(at)) {
    ASSERT_TRUE(state_of(snapshot, at) == expected_at(at)) << "at revision " << number(at);
  }
  Revision seen = snapshot.floor();
  while (seen < snapshot.head()) {
    const auto page = must(snapshot.changes({}, seen, snapshot.head()));
    for (const auto& transaction : page.transactions) {
      for (const Change& found : transaction.changes) {
        seen = next(seen);
        const Change& made = change(seen);
        ASSERT_TRUE(found.type == made.type && found.cause == made.cause &&
                    *found.object == *made.object && !found.previous == !made.previous &&
                    (!made.previous || *found.previous == *made.previous))
            << "revision " << number(seen);
      }
      ASSERT_EQ(transaction.time, time_of(seen));
    }
    ASSERT_EQ(page.reached, seen);
  }
}

std::vector<std::string> StoreTest::database_files(std::string_view part_of_name) const {
  std::vector<std::string> paths;
  for (const std::string& name : must(disk_.disk()->list(data() + "/db"))) {
    if (name.find(part_of_name) != std::string::npos) paths.push_back(data() + "/db/" + name);
  }
  return paths;
}

}  // namespace sluice::test
