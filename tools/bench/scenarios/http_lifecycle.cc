#include "tools/bench/scenarios/http_lifecycle.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "storage/codec/json/objects.h"
#include "tools/bench/harness/kube_client.h"
#include "tools/bench/harness/workload.h"

namespace sluice::bench {
namespace {

constexpr std::size_t http_requests_max = 128;  // At a time.

class HttpDriver {
 public:
  HttpDriver(const Address& address, const LifecycleLoad& load, Samples& admission_micros)
      : client_(address), load_(load), admission_micros_(admission_micros) {}

  Result<> run() {
    SLUICE_TRY(client_.watch(workloads_, [this](const Text& type, const codec::Json& unit) {
      follow(type, unit);
      return Result<>();
    }));
    while (finished_ < load_.units || client_.unanswered() > 0) {
      SLUICE_TRY(send_requests());
      SLUICE_TRY(client_.poll());
    }
    SLUICE_TRY(expect_count("creation events", created_, load_.units));
    return expect_count("admission events", admitted_, load_.units);
  }

 private:
  Result<> send_requests() {
    while (client_.unanswered() < std::min(load_.window, http_requests_max)) {
      if (!running_.empty()) {
        SLUICE_TRY(finish(running_.front()));
        running_.pop_front();
      } else if (submitted_at_.size() < std::min(load_.units, finished_ + load_.window)) {
        submitted_at_.push_back(clock_.micros());
        SLUICE_TRY(submit(submitted_at_.size() - 1));
      } else {
        break;
      }
    }
    return {};
  }

  Result<> submit(std::size_t index) {
    Object unit = make_object(unit_key(index));
    unit.definition = typical_unit(index);
    std::string body;
    codec::write_object(body, unit);
    return client_.create(workloads_, body);
  }

  Result<> finish(std::string_view name) {
    return client_.apply_status(
        fmt::format("{}/{}", workloads_, name), "bench",
        fmt::format(R"({{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"Workload",)"
                    R"("metadata":{{"name":"{}"}},"status":{{"conditions":[{{"type":"Finished",)"
                    R"("status":"True","reason":"Succeeded","message":"",)"
                    R"("lastTransitionTime":"{}"}}]}}}})",
                    name, timestamp_of_now()));
  }

  void follow(const Text& type, const codec::Json& unit) {
    if (type == "ADDED") ++created_;
    if (type != "MODIFIED") return;
    if (has_true_condition(unit, condition::finished)) {
      ++finished_;
    } else if (has_true_condition(unit, condition::admitted)) {
      ++admitted_;
      running_.push_back(unit["metadata"]["name"].text());
      const std::size_t index = unit_index({.name = running_.back()});
      admission_micros_.add(clock_.micros() - submitted_at_.at(index));
    }
  }

  KubeClient client_;
  const LifecycleLoad& load_;
  Samples& admission_micros_;
  const std::string workloads_ = fmt::format("{}/namespaces/default/workloads", kueue_api);
  const Stopwatch clock_;
  std::deque<Text> running_;  // Admitted, and their finish is not yet sent.
  std::vector<double> submitted_at_;
  std::size_t created_ = 0;
  std::size_t admitted_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace

Result<> drive_over_http(const std::string& address, const LifecycleLoad& load,
                         Samples& admission_micros) {
  return parse_address(address).and_then(
      [&](const Address& parsed) { return HttpDriver(parsed, load, admission_micros).run(); });
}

}  // namespace sluice::bench
