// The controller of an admission check: a reserved unit may start once somebody has labelled it
// `example.com/approved=yes`, and any other value rejects it.

#include "examples/controllers/controller.h"

namespace {

using namespace sluice;

Result<> activate(const Text& check) {
  auto client = client::Client::connect();
  SLUICE_TRY(client);
  const Condition active{condition::active, Truth::True, "Ready", "Its controller has started"};
  SLUICE_TRY(client->perform({{Kind::AdmissionCheck, {}, check}, op::SetCondition{active}}));
  return {};
}

Result<> judge(client::Client& client, const ObjectPtr& unit, const Text& check) {
  if (!unit || phase_of(*unit) != Phase::Reserved) return {};
  const CheckState* state = find_named(unit->status_as<UnitStatus>().admission_checks, check);
  const Text* answer = find_label(unit->metadata().labels, "example.com/approved");
  if (state == nullptr || state->state != CheckVerdict::Pending || answer == nullptr) return {};

  const bool approved = *answer == "yes";
  const CheckState verdict{.name = check,
                           .state = approved ? CheckVerdict::Ready : CheckVerdict::Rejected,
                           .message = approved ? "Approved" : "Not approved"};
  SLUICE_TRY(client.perform({unit->key(), op::SetCheck{verdict}, {.revision = unit->revision}}));
  std::cout << (approved ? "approved " : "rejected ") << unit->key().name << std::endl;
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: example_approval_check ADMISSION_CHECK\n";
    return 2;
  }
  const Text check = argv[1];
  const example::Controller controller{
      .filter = {.kind = Kind::Unit},
      .key_for = [](const Object& unit) { return unit.key(); },
      .reconcile = [&](client::Client& client, const client::Cache& cache,
                       const Key& key) { return judge(client, cache.find(key), check); }};
  return example::exit_code(activate(check).and_then([&] { return example::run(controller); }));
}
