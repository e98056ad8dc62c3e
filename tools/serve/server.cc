#include "tools/serve/server.h"

#include <csignal>
#include <string>

#include "net/kube/door.h"
#include "net/loop/descriptors.h"
#include "net/monitor/door.h"
#include "net/native/door.h"
#include "net/service/service.h"
#include "tools/serve/config.h"
#include "tools/serve/log.h"
#include "tools/serve/loop_executor.h"
#include "tools/serve/systemd.h"

namespace sluice {
namespace {

using service::Severity;

void prepare_process() {
  // Passing a limit on file size is a failed write like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  allow_all_descriptors();
}

Result<std::unique_ptr<storage::Store>> open_restricted(const storage::StoreOptions& options,
                                                        std::optional<GroupId> group) {
  auto store = storage::Store::open(options);
  if (store) SLUICE_TRY(restrict_directory(options.directory, group));
  return store;
}

class ServerProcess {
 public:
  explicit ServerProcess(const ServerOptions& options) : options_(options) {}

  Result<> run() {
    SLUICE_TRY(security_.start());
    // Before the store, so that a long start is seen to be alive.
    if (options_.metrics) {
      const Result<Address> bound = monitor_door_.listen(*options_.metrics);
      SLUICE_TRY(bound);
      listeners_.emplace_back("metrics", to_string(*bound));
    }
    service_.start([this] {
      preload_.apply(options_.preload, [this](const Result<>& applied) { on_preloaded(applied); });
    });
    loop_.run();
    if (verdict_) {
      write_log(Severity::Info, "stopped",
                {{"revision", std::to_string(number(service_.health().head))}});
    }
    return verdict_;
  }

 private:
  service::ServiceOptions service_options() {
    storage::StoreOptions store = options_.store;
    store.warn = [](std::string_view text) { write_log(Severity::Warning, text); };
    service::ServiceOptions made{
        .open_store = [store,
                       group = options_.security.group] { return open_restricted(store, group); },
        .log = [](Severity severity, std::string_view text) { write_log(severity, text); },
        .on_stopped = [this](const Result<>& why) { close_doors(why); },
        .objects_max = options_.objects_max};
    const Box<Definition> settings = settings_definition(options_.settings);
    made.first.operations.emplace_back(settings->key, op::Apply{settings});
    return made;
  }

  void on_preloaded(const Result<>& applied) {
    if (service_.health().state == api::ServerState::Draining) return;
    verdict_ = applied.and_then([this] { return open_doors(); });
    if (!verdict_) service_.drain();
  }

  // Only once the service is ready, so that whoever can connect can also be served.
  Result<> open_doors() {
    LogFields fields = listeners_;
    const auto open = [&](auto& door, std::string_view flag, const Address& address) {
      const ListenOptions how = address.is_unix() ? security_.for_socket() : security_.for_tcp();
      return door.listen(address, how).map([&](const Address& bound) {
        fields.emplace_back(flag, bound.is_unix() ? bound.path : to_string(bound));
        return bound;
      });
    };
    if (options_.listen) SLUICE_TRY(open(native_, "listen", *options_.listen));
    if (options_.http) {
      const Result<Address> bound = open(kube_, "http", *options_.http);
      SLUICE_TRY(bound);
      native_.set_http_address(to_string(*bound), options_.security.uses_tls());
    }
    // Last, since scripts wait for it to appear.
    SLUICE_TRY(check_default_directory(options_.socket, true));
    SLUICE_TRY(open(native_, "socket", options_.socket));

    const service::Health health = service_.health();
    fields.emplace_back("store", to_string(health.store_id));
    fields.emplace_back("revision", std::to_string(number(health.head)));
    write_log(Severity::Info, "ready", fields);
    notify_systemd("READY=1");
    if ((options_.listen || options_.http) && !options_.security.uses_tls()) {
      write_log(Severity::Warning,
                "TCP without TLS is not authenticated: whoever can reach loopback acts as admin");
    }
    return {};
  }

  void on_signal(std::string_view name) {
    write_log(Severity::Info, "draining", {{"signal", std::string(name)}});
    service_.drain();
  }

  void close_doors(const Result<>& why) {
    if (verdict_) verdict_ = why;
    native_.close(
        [this] { kube_.close([this] { monitor_door_.close([this] { loop_.stop(); }); }); });
  }

  const ServerOptions& options_;
  Result<> verdict_;
  LogFields listeners_;  // Those that open before the service is ready.
  Loop loop_;
  Signal terminate_{loop_, SIGTERM, [this] { on_signal("SIGTERM"); }};
  Signal interrupt_{loop_, SIGINT, [this] { on_signal("SIGINT"); }};
  LoopExecutor executor_{loop_};
  service::Service service_{executor_, service_options()};
  Preload preload_{service_};
  Security security_{loop_, service_, options_.security};
  native::Door native_{loop_, service_};
  // Before the doors whose connections hold its scrapes; it does not use them until they listen.
  monitor::Monitor monitor_{{loop_, executor_, service_, native_, kube_, options_.store.directory}};
  kube::Door kube_{loop_, service_, [this](http::Responder& to) { return monitor_.scrape(to); }};
  monitor::Door monitor_door_{loop_, service_, monitor_};
};

}  // namespace

Result<> run_server(const ServerOptions& options) {
  prepare_process();
  return ServerProcess(options).run();
}

}  // namespace sluice
