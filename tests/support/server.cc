#include "tests/support/server.h"

#include <algorithm>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace sluice::test {
namespace {

Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The word of `log` that follows `label`.
std::string word_after(const std::string& log, const std::string& label) {
  const std::size_t found = log.find(label);
  if (found == std::string::npos) throw std::runtime_error("no \"" + label + "\" in: " + log);
  const std::size_t start = found + label.size();
  return log.substr(start, log.find_first_of(" \n", start) - start);
}

}  // namespace

Arguments sluice_command(const Arguments& arguments) { return joined({SLUICE_PROGRAM}, arguments); }

std::string source_path(const std::string& name) { return SLUICE_SOURCE_DIR "/" + name; }

Server::Server(Arguments flags, Arguments launcher)
    : Server(Unstarted{}, std::move(flags), std::move(launcher)) {
  start();
}

Server::Server(Unstarted /*tag*/, Arguments flags, Arguments launcher)
    : flags_(std::move(flags)), launcher_(std::move(launcher)) {}

void Server::start() {
  launch();
  await_ready();
}

void Server::launch() {
  process_ = std::make_unique<Process>(
      joined(launcher_,
             sluice_command(joined({"serve", "--data", data(), "--socket", socket()}, flags_))));
}

void Server::await_ready() {
  const std::string ready = process_->await_err(" socket=");
  for (std::size_t index = 1; index < flags_.size(); ++index) {
    if (flags_[index - 1] == "--listen") flags_[index] = word_after(ready, " listen=");
    if (flags_[index - 1] == "--http") flags_[index] = word_after(ready, " http=");
    if (flags_[index - 1] == "--metrics") flags_[index] = word_after(ready, " metrics=");
  }
}

void Server::kill() {
  process_->signal(SIGKILL);
  process_->wait();
}

void Server::restart() {
  kill();
  start();
}

Exit Server::stop() {
  process_->signal(SIGTERM);
  return process_->wait();
}

Exit Server::sluice(const Arguments& arguments, const ProcessOptions& options) const {
  return run(command(arguments), options);
}

Arguments Server::command(const Arguments& arguments) const {
  return sluice_command(joined({"--server", address()}, arguments));
}

std::string Server::bound(const std::string& flag) const {
  const auto found = std::ranges::find(flags_, flag);
  if (found == flags_.end()) throw std::runtime_error("the server was started without " + flag);
  return *std::next(found);
}

}  // namespace sluice::test
