#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/simulation/checkers/timeline.h"

// Each checker reads a history and returns the first breach of its rule. docs/promises.md says
// which promise each one guards.
namespace sluice::test {

using Breach = std::optional<std::string>;

Breach check_durability(const History& history, const Timeline& timeline);
Breach check_serializability(const History& history, const Timeline& timeline);
Breach check_books(const History& history, const Timeline& timeline);
Breach check_watches(const History& history, const Timeline& timeline);
Breach check_retries(const History& history, const Timeline& timeline);
Breach check_progress(const History& history, const Timeline& timeline);
Breach check_restarts(const History& history, const Timeline& timeline);
Breach check_drains(const History& history, const Timeline& timeline);
Breach check_damage(const History& history, const Timeline& timeline);
Breach check_idleness(const History& history, const Timeline& timeline);
Breach check_backups(const History& history, const Timeline& timeline);

// A line for each checker that fails, as "durability: ...".
std::vector<std::string> check_all(const History& history);

}  // namespace sluice::test
