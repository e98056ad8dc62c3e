#include "tests/fuzz/sandbox.h"

#include "tests/fuzz/properties.h"
#include "tests/fuzz/seed_files.h"
#include "tests/support/builders.h"
#include "tools/manifests/manifests.h"

namespace sluice::fuzz {
namespace {

void require_sound_changes(const std::vector<Change>& changes) {
  for (const Change& change : changes) {
    // Counters are many, and no input shapes them.
    if (change.cause != Cause::Counters) require_sound(*change.object);
  }
}

std::vector<Operation> read_site() {
  using test::unit_key;
  std::vector<Operation> steps;
  const auto file = require_ok(manifests::read_text("site", seed_file("site.yaml")), "it is read");
  for (const auto& entry : file.entries) steps.push_back(test::create(entry.object.definition));
  steps.insert(steps.end(), {{test::key_of(Kind::AdmissionCheck, "gate"),
                              op::SetCondition{{"Active", Truth::True, "Up"}}},
                             {unit_key("claimed"), op::Claim{"worker", std::chrono::seconds(10)}},
                             {unit_key("evicting"), op::Evict{}},
                             {unit_key("finished"), op::Finish{}}});
  return steps;
}

std::vector<ObjectPtr> build_site() {
  Sandbox sandbox(std::vector<ObjectPtr>{});
  for (const Operation& step : site_steps()) require(sandbox.apply({{step}}), "the site is built");
  return sandbox.objects();
}

}  // namespace

const std::vector<Operation>& site_steps() {
  static const std::vector<Operation> steps = read_site();
  return steps;
}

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
  const auto* unit = std::get_if<UnitSpec>(&definition->spec);
  if (unit != nullptr && unit->start && !unit->start->after.empty()) {
    return apply({{test::create(definition)}});
  }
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
  if (outcome) require_sound_changes(outcome->changes);
  if (!outcome || transaction.dry_run) require(objects() == before, "no trace is left");
  come_to_rest();
  return outcome;
}

void Sandbox::come_to_rest() {
  for (int turns = 0; engine_.next_deadline().value_or(Instant::max()) <= now_.steady; ++turns) {
    require(turns < 100, "the engine comes to rest");
    require_sound_changes(engine_.advance(now_));
  }
  for (const std::string& fault : engine_.audit()) require(false, "the books recount", fault);
}

}  // namespace sluice::fuzz
