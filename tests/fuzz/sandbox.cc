#include "tests/fuzz/sandbox.h"

#include "engine/validation/validation.h"
#include "tests/fuzz/properties.h"
#include "tests/support/builders.h"
#include "tests/support/temporary_directory.h"
#include "tools/manifests/manifests.h"

namespace sluice::fuzz {
namespace {

void require_sound(const std::vector<Change>& changes) {
  for (const Change& change : changes) {
    require_ok(validate_definition(*change.object->definition), "a stored definition is valid");
    require_ok(validate_status(*change.object), "a stored status is valid");
    // Counters are many, and no input shapes them.
    if (change.cause != Cause::Counters) require_round_trips(*change.object);
  }
}

std::vector<ObjectPtr> build_site() {
  using test::unit_key;
  Sandbox sandbox(std::vector<ObjectPtr>{});
  const auto file = require_ok(manifests::read_text("site", seed_file("site.yaml")), "it is read");
  for (const manifests::FileObject& entry : file.entries) sandbox.store(entry.object.definition);
  const Operation steps[] = {
      {test::key_of(Kind::AdmissionCheck, "gate"), op::SetCondition{{"Active", Truth::True, "Up"}}},
      {unit_key("claimed"), op::Claim{"worker", std::chrono::seconds(10)}},
      {unit_key("evicting"), op::Evict{}},
      {unit_key("finished"), op::Finish{}}};
  for (const Operation& step : steps) require(sandbox.apply({{step}}), "the site is built");
  return sandbox.objects();
}

}  // namespace

std::string seed_file(const std::string& name) { return test::read_file(FUZZ_SEEDS "/" + name); }

const std::vector<ObjectPtr>& site() {
  static const std::vector<ObjectPtr> objects = build_site();
  return objects;
}

Sandbox::Sandbox(std::span<const ObjectPtr> objects) {
  for (const ObjectPtr& object : objects) engine_.put({.object = object});
  come_to_rest();
}

bool Sandbox::apply(const Transaction& transaction) { return accepted(attempt(transaction)); }

bool Sandbox::store(const Box<Definition>& definition) {
  if (engine_.find(definition->key)) return apply({{test::upsert(definition)}});
  require_ok(attempt({{test::create(definition)}}), "the engine accepts what is valid");
  return true;
}

void Sandbox::wait() {
  for (int rings = 0; rings < 4; ++rings) {
    const Duration step = engine_.next_deadline().value_or(Instant::max()) - now_.steady;
    if (step > std::chrono::days(30)) return;
    now_ = {now_.wall + step, now_.steady + step};
    come_to_rest();
  }
}

std::vector<ObjectPtr> Sandbox::objects() const {
  std::vector<ObjectPtr> all;
  for (const KindInfo& kind : all_kinds()) {
    engine_.scan({kind.kind}, [&](const ObjectPtr& object) {
      all.push_back(object);
      return true;
    });
  }
  return all;
}

Result<Outcome> Sandbox::attempt(const Transaction& transaction) {
  const std::vector<ObjectPtr> before = objects();
  Result<Outcome> outcome = engine_.apply(transaction, now_);
  if (outcome) require_sound(outcome->changes);
  if (!outcome || transaction.dry_run) require(objects() == before, "no trace is left");
  come_to_rest();
  return outcome;
}

void Sandbox::come_to_rest() {
  for (int turns = 0; engine_.next_deadline().value_or(Instant::max()) <= now_.steady; ++turns) {
    require(turns < 100, "the engine comes to rest");
    require_sound(engine_.advance(now_));
  }
  for (const std::string& fault : engine_.audit()) require(false, "the books recount", fault);
}

}  // namespace sluice::fuzz
