#pragma once

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <iostream>
#include <thread>

#include "net/client/cache.h"
#include "net/client/work_queue.h"

// The frame of both example controllers.
namespace example {

struct Controller {
  sluice::Filter filter;  // What to cache.
  // The key to reconcile when an object has changed.
  std::function<sluice::Key(const sluice::Object&)> key_for;
  // It is tried again, with backoff, if it fails.
  std::function<sluice::Result<>(sluice::client::Client&, const sluice::client::Cache&,
                                 const sluice::Key&)>
      reconcile;
};

// Runs until SIGINT or SIGTERM. This thread feeds the cache, and another reconciles, each with a
// client of its own. $SLUICE_SERVER names the server.
inline sluice::Result<> run(const Controller& controller) {
  using sluice::ObjectPtr;
  using sluice::client::Client;

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const int signal_file = signalfd(-1, &signals, SFD_NONBLOCK);

  auto reader = Client::connect();
  SLUICE_TRY(reader);
  auto writer = Client::connect();
  SLUICE_TRY(writer);

  sluice::Result<> outcome;
  sluice::client::WorkQueue queue;
  const sluice::client::Cache cache(
      *reader, controller.filter,
      {.on_change =
           [&](const ObjectPtr& before, const ObjectPtr& after) {
             queue.add(controller.key_for(after ? *after : *before));
           },
       .on_failure = [&](const sluice::Error& why) { outcome = tl::unexpected(why); }});

  const std::jthread worker([&] {
    while (const auto key = queue.take()) {
      if (const auto reconciled = controller.reconcile(*writer, cache, *key)) {
        queue.done(*key);
      } else {
        std::cerr << to_string(reconciled.error()) << '\n';
        queue.retry(*key);
      }
    }
  });

  for (signalfd_siginfo signal{}; outcome && read(signal_file, &signal, sizeof signal) < 0;) {
    reader->poll({}, signal_file);
  }
  queue.shut_down();
  return outcome;
}

inline int exit_code(const sluice::Result<>& outcome) {
  if (!outcome) std::cerr << to_string(outcome.error()) << '\n';
  return outcome ? 0 : 1;
}

}  // namespace example
