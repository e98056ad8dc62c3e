#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/printer.h"
#include "tools/cli/requests.h"

namespace sluice::cli {

// One object's part in a command on many.
struct Step {
  Operation operation;
  bool is_needed = false;  // A later step may be refused without it.
  std::string note;        // Follows the sentence about it.
};

// What to do about a refused step. For `Again`, its operation has been brought up to date.
enum class Refusal : std::uint8_t { Report, Skip, Again };
using RefusalJudge = std::function<Result<Refusal>(Operation& operation, const Error& why)>;

struct Wording {
  std::string_view noun;                    // "unit"
  std::array<std::string_view, 4> effects;  // By Effect. The first says why one is skipped.
};

struct Revisions {
  Revision first{};
  Revision last{};
};

// Takes any number of steps, in order and in transactions of a bounded size. One that is refused
// does not keep the others from it. It prints each result, and at the end how many there were.
class Batches {
 public:
  Batches(client::Client& client, const WriteStyle& style, const Wording& wording);

  // Fails if it cannot go on.
  Result<> take(std::vector<Step> steps, const RefusalJudge& judge = {});
  void skip(std::size_t count, std::string_view why);
  void refuse(const Error& why);

  // Once, with what take() has returned. It also fails if anything was refused.
  Result<> finish(const Result<>& outcome);

  const std::optional<Revisions>& changes() const { return changes_; }  // None in a dry run.

 private:
  Result<> send(std::span<const Step> steps);
  void show(const api::OperationReceipt& result, std::string_view note);
  std::string summary() const;

  client::Client& client_;
  WriteStyle style_;
  Wording wording_;
  std::optional<ObjectPrinter> printer_;
  // A dry run leaves nothing behind, so each of its transactions starts with these again.
  std::vector<Operation> needed_;
  std::map<Effect, std::size_t> done_;
  std::map<std::string_view, std::size_t> skipped_;
  std::size_t refused_ = 0;
  std::optional<Revisions> changes_;
};

}  // namespace sluice::cli
