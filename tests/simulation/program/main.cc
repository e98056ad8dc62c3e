// The program behind `./dev simulate`.

#include <fmt/core.h>

#include <charconv>
#include <cstdio>
#include <mutex>
#include <span>
#include <thread>

#include "tests/simulation/simulator/simulation.h"

namespace sluice::test {
namespace {

constexpr std::string_view usage = R"(Usage: ./dev simulate [OPTION]...

Runs one seed after another until they have had enough crashes, or until one fails.

  --crashes N    how many are enough (10000)
  --from N       the first seed (1)
  --jobs N       how many seeds run at once (one for each processor)
  --seed N       run only this seed
  --trace        print every call to the disk, answer, event and stored change
  --plant FAULT  see a checker fail: skipped-sync, publish-before-sync, kept-assumption or
                 dropped-event
)";

struct Options {
  Plan plan{.seed = 1};
  unsigned crashes = 10'000;
  unsigned jobs = std::thread::hardware_concurrency();
};

bool read_number(std::string_view text, unsigned& into) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), into);
  return error == std::errc() && end == text.end();
}

bool read_option(std::string_view name, std::string_view value, Options& options) {
  if (name == "--crashes") return read_number(value, options.crashes);
  if (name == "--jobs") return read_number(value, options.jobs);
  if (name == "--plant") return wiring_with(options.plan.planted = value) != nullptr;
  if (name == "--seed") options.crashes = 0;
  return (name == "--seed" || name == "--from") && read_number(value, options.plan.seed);
}

std::optional<Options> read_options(std::span<char*> words) {
  Options options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string_view name = *word;
    if (name == "--trace") {
      options.plan.trace = [](std::string_view line) { fmt::print("{}\n", line); };
    } else if (++word == words.end() || !read_option(name, *word, options)) {
      return std::nullopt;
    }
  }
  return options;
}

// Hands out seeds to any number of threads, and adds up what they report.
class Campaign {
 public:
  explicit Campaign(const Options& options) : next_(options.plan), crashes_(options.crashes) {}

  void work() {
    for (std::unique_lock lock(mutex_); !is_over();) {
      const Plan plan = next_;
      ++next_.seed;
      ++total_["seeds"];
      lock.unlock();
      const Report report = simulate(plan);
      lock.lock();
      note(plan, report);
    }
  }

  int conclude() const {
    if (failed_) return 1;
    for (const auto& [what, count] : total_) fmt::print("{:>9} {}\n", count, what);
    fmt::print("every checker passed\n");
    return 0;
  }

 private:
  bool is_over() { return failed_ || (total_["seeds"] > 0 && total_["crashes"] >= crashes_); }

  void note(const Plan& plan, const Report& report) {
    for (const auto& [what, count] : report.counts) total_[what] += count;
    if (plan.seed % 25 == 0) fmt::print(stderr, "{} crashes so far\n", total_["crashes"]);
    if (report.breaches.empty()) return;
    failed_ = true;
    for (const std::string& breach : report.breaches) fmt::print("{}\n", breach);
    fmt::print("replay it with: {}\n", replay_command(plan));
  }

  std::mutex mutex_;
  Plan next_;
  unsigned crashes_;
  Counts total_;
  bool failed_ = false;
};

int run(const Options& options) {
  Campaign campaign(options);
  {
    std::vector<std::jthread> helpers;
    for (unsigned job = 1; job < options.jobs && !options.plan.trace; ++job) {
      helpers.emplace_back([&] { campaign.work(); });
    }
    campaign.work();
  }
  return campaign.conclude();
}

}  // namespace
}  // namespace sluice::test

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // A trace must reach the step that ends the process.
  if (argc == 2 && std::string_view(argv[1]) == "--help") {
    fmt::print("{}", sluice::test::usage);
    return 0;
  }
  const auto options = sluice::test::read_options(std::span(argv, argc).subspan(1));
  if (options) return sluice::test::run(*options);
  fmt::print(stderr, "{}", sluice::test::usage);
  return 2;
}
