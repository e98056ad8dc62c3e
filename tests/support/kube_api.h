#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "net/http/client.h"
#include "storage/codec/json/value.h"
#include "tests/support/server.h"

// A server's Kubernetes API, spoken by hand. Bodies are written as YAML and sent as JSON.
namespace sluice::test {

inline const std::string kueue = "/apis/kueue.x-k8s.io/v1beta2";
inline const std::string workloads = kueue + "/namespaces/default/workloads";

codec::Json yaml(std::string_view text);

// The value at a path such as "status.conditions.Admitted.status" or "items.0": a scalar's text,
// "null", or JSON. In a list, a word picks the entry of that type.
std::string at(const codec::Json& document, std::string_view path);

// A unit of one pod in the local queue "q". `metadata` is "name: a" or more.
std::string workload(std::string_view metadata, int cpu = 1, int priority = 0);

std::string time_now();  // For conditions: a finished unit is kept for a time from its own.

struct Answer {
  int status = 0;
  codec::Json body;
  http::Message message;

  std::string operator[](std::string_view path) const { return at(body, path); }
  std::string names() const;  // Of a list's items: "a b c".
};

class KubeWatch {
 public:
  explicit KubeWatch(std::unique_ptr<http::Client> client) : client_(std::move(client)) {}

  codec::Json next();       // Null at the stream's end.
  std::string next_line();  // "ADDED a", or "end".

 private:
  std::unique_ptr<http::Client> client_;
};

class KubeServer : public Server {
 public:
  explicit KubeServer(Arguments flags = {}, Arguments launcher = {});

  // Each on a connection of its own, so they work across restarts.
  Answer exchange(std::string_view request) const;
  Answer get(const std::string& target, std::string_view accept = "application/json") const;
  // `type` follows "application/".
  Answer send(std::string_view method, const std::string& target, std::string_view body = {},
              std::string_view type = "json") const;
  Answer post(const std::string& target, std::string_view body) const;
  Answer merge(const std::string& target, std::string_view patch) const;
  Answer apply(const std::string& target, std::string_view intent) const;
  KubeWatch watch(const std::string& target, std::string_view accept = "application/json") const;

  // The flavor "f", and a cluster and a local queue "q" where higher priorities preempt.
  void create_queue(int cpu) const;
  // Waits until the object is as `at` spells it, or gone if `path` is "code" and `value` is "404".
  void await(const std::string& target, std::string_view path, std::string_view value) const;

  std::string kubeconfig() const;  // The path of a file with what `sluice kubeconfig` prints.

  std::unique_ptr<http::Client> connect() const;
};

}  // namespace sluice::test
