#include "tools/bench/peers/comparison.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "engine/model/syntax.h"
#include "tools/bench/peers/job.h"
#include "tools/bench/peers/results.h"
#include "tools/bench/scenarios/lifecycle.h"
#include "tools/command/output.h"
#include "tools/command/paths.h"

namespace sluice::bench {
namespace {

constexpr std::size_t units_that_fit = 1024;

struct JobForm {
  std::string_view name;
  std::size_t under_way;
};
constexpr std::array<JobForm, 2> job_forms{{{"fitting", units_that_fit}, {"backlog", 8192}}};

struct PeerKind {
  std::string_view name;
  Result<std::unique_ptr<Peer>> (*start)(const PeerSetup&);
};
constexpr std::array<PeerKind, 3> peer_kinds{
    {{"Redis", start_redis}, {"PostgreSQL", start_postgresql}, {"etcd", start_etcd}}};

struct Comparison {
  Workspace parent = Workspace::defaults();
  std::string programs = "/";
  std::size_t rounds = 5;
  Duration duration = std::chrono::seconds(4);
  std::optional<std::size_t> only;  // An index into peer_kinds.
  std::optional<std::size_t> form;  // And one into job_forms.
  std::string chart;
  bool replicated = false;

  PeerSetup setup_in(const Workspace& workspace) const {
    return {programs, workspace.directory, units_that_fit, replicated ? 3U : 1U};
  }
};

template <class Choice, std::size_t count>
Reader into_choice(std::optional<std::size_t>& chosen, const std::array<Choice, count>& all) {
  return [&chosen, &all](std::string_view word) {
    std::vector<std::string_view> names(count);
    std::ranges::transform(all, names.begin(), &Choice::name);
    return choose(word, names).map([&](std::size_t at) { chosen = at; });
  };
}

template <class Choice, std::size_t count>
std::span<const Choice> one_or_all(std::optional<std::size_t> chosen,
                                   const std::array<Choice, count>& all) {
  return std::span(all).subspan(chosen.value_or(0), chosen ? 1 : count);
}

// A run starts with no other's writes waiting for the disk.
template <class Run>
Result<double> run_alone(const Comparison& options, Run run) {
  double rate = 0;
  SLUICE_TRY(in_temporary_directory(options.parent, [&](const Workspace& workspace) {
    sync();
    return run(workspace).map([&](double measured) { rate = measured; });
  }));
  return rate;
}

Result<double> run_sluice(const Comparison& options, const JobForm& form, double units) {
  return run_alone(options, [&](const Workspace& workspace) -> Result<double> {
    const auto etcd =
        options.replicated ? options.setup_in(workspace).start_etcd_members() : EtcdMembers{};
    SLUICE_TRY(etcd);
    const LifecycleLoad load{.units = static_cast<std::size_t>(std::max(units, 1.0)),
                             .window = form.under_way,
                             .quota = units_that_fit,
                             .tcp = true,
                             .etcd = etcd->urls()};
    return run_lifecycles(workspace / "sluice", load).map([&](const LifecycleRun& run) {
      return static_cast<double>(load.units) / run.seconds;
    });
  });
}

Result<double> run_peer(const Comparison& options, const JobForm& form, const PeerKind& kind,
                        StoreRates& measured) {
  return run_alone(options,
                   [&](const Workspace& workspace) -> Result<double> {
                     const auto peer = kind.start(options.setup_in(workspace));
                     SLUICE_TRY(peer);
                     measured.store = fmt::format("{} {}", kind.name, (*peer)->version());
                     sync();
                     return run_job(**peer, units_that_fit, form.under_way, options.duration);
                   })
      .map_error([&](const Error& error) {
        return Error{error.code, fmt::format("{}: {}", kind.name, error.message)};
      });
}

Result<std::vector<StoreRates>> play_rounds(const Comparison& options, const JobForm& form) {
  const auto kinds = one_or_all(options.only, peer_kinds);
  std::vector<StoreRates> stores(1 + kinds.size());
  SLUICE_TRY(in_temporary_directory(options.parent, [&](const Workspace& workspace) {
    return Child::run({{workspace.sluice, "--version"}, workspace.directory + "/log"})
        .map([&](std::string_view version) { stores.front().store = take_until(version, '\n'); });
  }));

  // Its scenario takes a count, so a trial tells how many units fill the time.
  constexpr double trial_units = 20'000;
  const double seconds = std::chrono::duration<double>(options.duration).count();
  auto ours = run_sluice(options, form, trial_units);
  SLUICE_TRY(ours);
  for (std::size_t round = 1; round <= options.rounds; ++round) {
    ours = run_sluice(options, form, *ours * seconds);
    SLUICE_TRY(ours);
    stores.front().rates.add(*ours);
    std::string line =
        fmt::format("{}, round {} of {}: sluice {:.0f}/s", form.name, round, options.rounds, *ours);
    for (std::size_t at = 0; at < kinds.size(); ++at) {
      StoreRates& measured = stores[at + 1];
      const auto theirs = run_peer(options, form, kinds[at], measured);
      SLUICE_TRY(theirs);
      measured.rates.add(*theirs);
      measured.ratios.add(*ours / *theirs);
      line += fmt::format(", {} {:.0f}/s", kinds[at].name, *theirs);
    }
    report(line);
  }
  return stores;
}

Result<> compare_stores(Comparison& options) {
  warn_if_in_memory(options.parent.directory);
  if (options.replicated) options.only = peer_kinds.size() - 1;
  std::vector<FormRates> forms;
  for (const JobForm& form : one_or_all(options.form, job_forms)) {
    auto stores = play_rounds(options, form);
    SLUICE_TRY(stores);
    forms.push_back({fmt::format("{}: {} units under way, and room for {}", form.name,
                                 form.under_way, units_that_fit),
                     *std::move(stores)});
  }
  print_rates(forms);
  if (options.chart.empty()) return {};
  if (std::ofstream(options.chart) << draw_chart(forms) << std::flush) return {};
  return fail(Code::Io, "cannot write the chart to " + options.chart);
}

}  // namespace

Command peers_command() {
  auto options = std::make_shared<Comparison>();
  Command command{
      .name = "peers",
      .summary = "Run the same lifecycles on sluice, Redis, PostgreSQL and etcd",
      .details =
          "Each round runs every store in turn, on a new directory. In one form of the job all "
          "units "
          "fit, and in the other most of them wait. `./dev bench` "
          "fetches the stores, and runs this with --programs.",
      .example = "sluice-bench peers --rounds 3 --chart chart.svg",
      .options = {{"--programs", "DIR", "Where Debian's packages are unpacked (default /)",
                   into_absolute(options->programs)},
                  {"--rounds", "N", "Rounds (default 5)", into(options->rounds, 1)},
                  {"--for", "DURATION", "How long each store runs in a round (default 4s)",
                   into(options->duration)},
                  {"--only", "STORE", "Compare with redis, postgresql or etcd alone",
                   into_choice(options->only, peer_kinds)},
                  {"--form", "FORM", "Run only one form of the job: fitting or backlog",
                   into_choice(options->form, job_forms)},
                  {"--replicated", "",
                   "Compare three nodes on three members of etcd with those alone",
                   into(options->replicated)},
                  {"--chart", "FILE", "Also draw the rates, as SVG", into(options->chart)}},
      .run = [options](Invocation&) { return compare_stores(*options); }};
  add_workspace_options(command, options->parent);
  return command;
}

}  // namespace sluice::bench
