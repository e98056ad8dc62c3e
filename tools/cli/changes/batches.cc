#include "tools/cli/changes/batches.h"

#include <fmt/core.h>

#include <algorithm>

namespace sluice::cli {
namespace {

// Other clients wait for as long as the server takes over one transaction.
constexpr std::size_t batch_steps_max = 500;
constexpr std::size_t refusals_shown_max = 100;

// Any other error would meet the next step too.
bool is_about_one_object(const Error& error) {
  return error.operation && error.code != Code::Unavailable && error.code != Code::TooLarge;
}

}  // namespace

Batches::Batches(client::Client& client, const WriteStyle& style, const Wording& wording)
    : client_(client), style_(style), wording_(wording) {
  if (style.format != Format::Table) printer_.emplace(ObjectStyle{.format = style.format});
}

Result<> Batches::take(std::vector<Step> steps, const RefusalJudge& judge) {
  // The size follows the distance between refusals, so that little is sent in vain.
  std::size_t size = batch_steps_max;
  for (std::span<Step> rest(steps); !rest.empty();) {
    size = std::min(size, rest.size());
    Result<> sent = send(rest.first(size));
    if (sent) {
      rest = rest.subspan(size);
      size = std::min(2 * size, batch_steps_max);
      continue;
    }
    const Error& error = sent.error();
    if (error.code == Code::TooLarge && size > 1) {
      size /= 2;
    } else if (!is_about_one_object(error) || *error.operation < needed_.size()) {
      return sent;
    } else if (*error.operation > needed_.size()) {
      size = *error.operation - needed_.size();
    } else {
      const Result<Refusal> verdict =
          judge ? judge(rest.front().operation, error) : Refusal::Report;
      SLUICE_TRY(verdict);
      if (*verdict == Refusal::Report) refuse(error);
      if (*verdict == Refusal::Skip) skip(1, "changed meanwhile");
      if (*verdict != Refusal::Again) rest = rest.subspan(1);
      size = std::max<std::size_t>(size / 2, 1);
    }
  }
  return {};
}

Result<> Batches::send(std::span<const Step> steps) {
  std::vector<Operation> operations = needed_;
  for (const Step& step : steps) operations.push_back(step.operation);
  const Result<api::Receipt> receipt = client_.call(style_.request(std::move(operations)));
  SLUICE_TRY(receipt);
  const auto results = std::span(receipt->results).last(steps.size());
  for (std::size_t at = 0; at < steps.size(); ++at) {
    show(results[at], steps[at].note);
    if (style_.dry_run && steps[at].is_needed) needed_.push_back(steps[at].operation);
  }
  flush_output();
  return {};
}

void Batches::show(const api::OperationReceipt& result, std::string_view note) {
  const std::string_view word = wording_.effects.at(static_cast<std::size_t>(result.effect));
  if (result.effect == Effect::Unchanged) return skip(1, word);
  ++done_[result.effect];
  if (!style_.dry_run) changes_ = {changes_ ? changes_->first : result.revision, result.revision};
  if (!printer_) {
    print_line(style_.sentence(result.key, word) + std::string(note));
  } else if (result.object) {
    printer_->add(*result.object);
  } else {
    report_unshown(result.key, word);
  }
}

void Batches::skip(std::size_t count, std::string_view why) {
  if (count > 0) skipped_[why] += count;
}

void Batches::refuse(const Error& why) {
  if (++refused_ <= refusals_shown_max) report(to_string(why));
}

std::string Batches::summary() const {
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, std::string_view what) {
    parts.push_back(fmt::format(
        "{} {}", parts.empty() ? counted(count, wording_.noun) : std::to_string(count), what));
  };
  for (const auto& [effect, count] : done_) {
    add(count, wording_.effects.at(static_cast<std::size_t>(effect)));
  }
  if (done_.empty()) add(0, "changed");
  for (const auto& [why, count] : skipped_) add(count, fmt::format("skipped ({})", why));
  if (refused_ > 0) add(refused_, "refused");
  return join(parts, ", ") + (style_.dry_run ? " (dry run)" : "");
}

Result<> Batches::finish(const Result<>& outcome) {
  if (printer_) printer_->finish();
  printer_ ? report(summary()) : print_line(summary());
  if (!outcome || refused_ == 0) return outcome;
  return fail(Code::Conflict,
              fmt::format("{} refused{}", counted(refused_, wording_.noun),
                          refused_ > refusals_shown_max
                              ? fmt::format("; the first {} are shown", refusals_shown_max)
                              : ""));
}

}  // namespace sluice::cli
