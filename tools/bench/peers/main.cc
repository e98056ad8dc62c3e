#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "storage/codec/json/value.h"
#include "tools/bench/child.h"
#include "tools/bench/directory.h"
#include "tools/bench/peers/etcd_members.h"
#include "tools/bench/peers/job.h"
#include "tools/bench/peers/results.h"
#include "tools/command/output.h"

namespace sluice::bench {
namespace {

constexpr std::size_t units_under_way = 1024;

struct PeerKind {
  std::string_view name;
  Result<std::unique_ptr<Peer>> (*start)(const PeerSetup&);
};
constexpr std::array<PeerKind, 3> peer_kinds{
    {{"Redis", start_redis}, {"PostgreSQL", start_postgresql}, {"etcd", start_etcd}}};

struct Comparison {
  std::string sluice;
  std::string programs = "/";
  std::string parent{default_parent};
  std::size_t rounds = 5;
  Duration duration = std::chrono::seconds(6);
  std::optional<std::size_t> only;  // A place in peer_kinds.
  std::string chart;
  bool replicated = false;

  PeerSetup setup_in(const std::string& directory) const {
    return {programs, directory, units_under_way, replicated ? 3U : 1U};
  }
};

// A run starts with no other's writes waiting for the disk.
template <class Run>
Result<double> run_alone(const Comparison& options, Run run) {
  double rate = 0;
  SLUICE_TRY(in_temporary_directory(options.parent, [&](const std::string& directory) {
    sync();
    return run(directory).map([&](double measured) { rate = measured; });
  }));
  return rate;
}

Result<double> run_sluice(const Comparison& options, double units) {
  return run_alone(options, [&](const std::string& directory) -> Result<double> {
    std::vector<std::string> words{options.sluice,
                                   "bench",
                                   "lifecycle",
                                   "--tcp",
                                   "--lone-units=1",
                                   fmt::format("--units={:.0f}", std::max(units, 1.0)),
                                   fmt::format("--window={}", units_under_way),
                                   "--dir=" + directory,
                                   "--output=json"};
    const auto etcd =
        options.replicated ? EtcdMembers::start(options.setup_in(directory)) : EtcdMembers{};
    SLUICE_TRY(etcd);
    if (options.replicated) words.push_back("--etcd=" + etcd->urls());
    const auto output = Child::run({words, directory + "/log", SIGTERM});
    SLUICE_TRY(output);
    // A warning may come first.
    const auto figures = codec::parse_json(output->substr(output->find("{\n")));
    SLUICE_TRY(figures);
    return std::stod((*figures)["lifecyclesPerSecond"].text().str());
  });
}

Result<double> run_peer(const Comparison& options, const PeerKind& kind, Standing& standing) {
  return run_alone(options,
                   [&](const std::string& directory) -> Result<double> {
                     const auto peer = kind.start(options.setup_in(directory));
                     SLUICE_TRY(peer);
                     standing.store = fmt::format("{} {}", kind.name, (*peer)->version());
                     sync();
                     return run_job(**peer, units_under_way, options.duration);
                   })
      .map_error([&](const Error& error) {
        return Error{error.code, fmt::format("{}: {}", kind.name, error.message)};
      });
}

Result<std::vector<Standing>> play_rounds(const Comparison& options) {
  const auto kinds = options.only ? std::span(peer_kinds).subspan(*options.only, 1)
                                  : std::span<const PeerKind>(peer_kinds);
  std::vector<Standing> standings(1 + kinds.size());
  standings.front().store = "sluice " SLUICE_VERSION;

  // Its scenario takes a count, so a trial tells how many units fill the time.
  constexpr double trial_units = 20'000;
  const double seconds = std::chrono::duration<double>(options.duration).count();
  auto ours = run_sluice(options, trial_units);
  SLUICE_TRY(ours);
  for (std::size_t round = 1; round <= options.rounds; ++round) {
    ours = run_sluice(options, *ours * seconds);
    SLUICE_TRY(ours);
    standings.front().rates.add(*ours);
    std::string line = fmt::format("round {} of {}: sluice {:.0f}/s", round, options.rounds, *ours);
    for (std::size_t at = 0; at < kinds.size(); ++at) {
      Standing& standing = standings[at + 1];
      const auto theirs = run_peer(options, kinds[at], standing);
      SLUICE_TRY(theirs);
      standing.rates.add(*theirs);
      standing.ratios.add(*ours / *theirs);
      line += fmt::format(", {} {:.0f}/s", kinds[at].name, *theirs);
    }
    report(line);
  }
  return standings;
}

Result<> compare_stores(Comparison& options) {
  // The peers do not keep the working directory.
  options.programs = std::filesystem::absolute(options.programs);
  options.parent = std::filesystem::absolute(options.parent);
  warn_if_in_memory(options.parent);
  if (options.replicated) options.only = peer_kinds.size() - 1;
  auto standings = play_rounds(options);
  SLUICE_TRY(standings);
  print_standings(*standings);
  if (options.chart.empty()) return {};
  if (std::ofstream(options.chart) << draw_chart(*standings) << std::flush) return {};
  return fail(Code::Io, "cannot write the chart to " + options.chart);
}

Command comparison_command(Comparison& options) {
  const auto into_peer = [&](std::string_view word) {
    std::vector<std::string_view> names(peer_kinds.size());
    std::ranges::transform(peer_kinds, names.begin(), &PeerKind::name);
    return choose(word, names).map([&](std::size_t at) { options.only = at; });
  };
  return {
      .name = "sluice-peers",
      .summary = "Run the same lifecycles on sluice, Redis, PostgreSQL and etcd",
      .details =
          "Each round runs every store in turn, on a new directory. `./dev bench` "
          "fetches the stores, and gives --sluice and --programs.",
      .example = "./dev bench --rounds 3 --chart chart.svg",
      .options = {{"--sluice", "FILE", "The sluice program", into(options.sluice), Use::Required},
                  {"--programs", "DIR", "Where Debian's packages are unpacked (default /)",
                   into(options.programs)},
                  {"--rounds", "N", "Rounds (default 5)", into(options.rounds, 1)},
                  {"--for", "DURATION", "How long each store runs in a round (default 6s)",
                   into(options.duration)},
                  {"--only", "STORE", "Compare with redis, postgresql or etcd alone", into_peer},
                  {"--replicated", "",
                   "Compare three nodes on three members of etcd with those alone",
                   into(options.replicated)},
                  {"--chart", "FILE", "Also draw the rates, as SVG", into(options.chart)},
                  directory_option(options.parent)},
      .run = [&](Invocation&) { return compare_stores(options); }};
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  sluice::bench::Comparison options;
  return sluice::run_program(sluice::bench::comparison_command(options), SLUICE_VERSION,
                             {argv + 1, argv + argc});
}
