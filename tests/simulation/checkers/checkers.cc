#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {

std::vector<std::string> check_all(const History& history) {
  const Timeline timeline(history);
  std::vector<std::string> breaches;
  const auto run = [&](const std::string& name, auto checker) {
    if (const Breach breach = checker(history, timeline)) breaches.push_back(name + ": " + *breach);
  };
  run("durability", check_durability);
  run("serializability", check_serializability);
  run("books", check_books);
  run("watches", check_watches);
  run("retries", check_retries);
  run("progress", check_progress);
  run("restarts", check_restarts);
  run("drains", check_drains);
  run("damage", check_damage);
  run("idleness", check_idleness);
  run("backups", check_backups);
  return breaches;
}

}  // namespace sluice::test
