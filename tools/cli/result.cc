#include <fmt/core.h>

#include <memory>

#include "tools/cli/columns.h"
#include "tools/cli/commands.h"
#include "tools/cli/names.h"
#include "tools/cli/requests.h"

namespace sluice::cli {
namespace {

Result<> print_result(const Targets& target, const Invocation& invocation) {
  const Result<Key> key = target.one_key();
  SLUICE_TRY(key);
  if (key->kind != Kind::Unit) return usage_error("only a unit has a result");
  const Result<ObjectPtr> unit = ask(invocation, api::Get{*key});
  SLUICE_TRY(unit);
  const auto& status = (*unit)->status_as<UnitStatus>();
  print(progress_of(status).result);
  if (outcome_of(status) == outcome::succeeded) return {};
  return fail(Code::Conflict,
              fmt::format("{} has not succeeded; it is {}", to_string(*key), standing(**unit)));
}

}  // namespace

Command result_command() {
  auto target = std::make_shared<Targets>();
  return {.name = "result",
          .summary = "Print the bytes of a unit's result",
          .details = "Exits 1 unless the unit has succeeded.",
          .example = "sluice wait clip-7 --for succeeded && sluice result clip-7 > clip-7.mp4",
          .options = {{"", "NAME", "The unit", into(target->words), Use::Required},
                      namespace_option(target->ns)},
          .uses_server = true,
          .run = [target](Invocation& invocation) { return print_result(*target, invocation); }};
}

}  // namespace sluice::cli
