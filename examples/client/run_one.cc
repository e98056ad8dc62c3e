// Takes one unit through its life in the queue `gpus` of the server that $SLUICE_SERVER names.
#include <iostream>

#include "net/client/client.h"

namespace {

using namespace sluice;

Result<> run_one() {
  auto client = client::Client::connect();
  SLUICE_TRY(client);

  const Key key{Kind::Unit, "default", "run-one"};
  Object unit = make_object(key);
  auto& spec = unit.edit_spec<UnitSpec>();
  spec.queue_name = "gpus";
  spec.pod_sets = {{.pod = {.requests = {{"cpu", *parse_decimal("2")}}}}};

  SLUICE_TRY(client->perform({key, op::Create{unit.definition}}));
  SLUICE_TRY(client->call(api::Wait{key, Phase::Admitted, std::chrono::minutes(5)}));
  std::cout << to_string(key) << " is admitted\n";
  SLUICE_TRY(client->perform({key, op::Finish{}}));
  return {};
}

}  // namespace

int main() {
  const Result<> done = run_one();
  if (!done) std::cerr << to_string(done.error()) << '\n';
  return done ? 0 : 1;
}
