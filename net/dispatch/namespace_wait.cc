#include "net/dispatch/namespace_wait.h"

#include <utility>

#include "net/address/steady_now.h"
#include "net/kube/body.h"

namespace sluice::dispatch {
namespace {

constexpr Duration namespace_wait_max = std::chrono::seconds(3);
// A session that is limited to a namespace may not watch for it.
constexpr Duration namespace_poll_interval = std::chrono::milliseconds(5);

bool is_missing(const service::Session& session, const Text& ns) {
  const Result<ObjectPtr> found = session.peek({{Kind::Namespace, {}, ns}});
  return found && !*found;
}

class NamespaceWait final : public kube::Job {
 public:
  NamespaceWait(Loop& loop, service::Session& session, Text ns, std::function<void()> go_on)
      : session_(session),
        ns_(std::move(ns)),
        go_on_(std::move(go_on)),
        timer_(loop, [this] { look(); }) {
    timer_.start(namespace_poll_interval);
  }

  void on_writable() override {}

 private:
  void look() {
    if (steady_now() < deadline_ && is_missing(session_, ns_)) {
      return timer_.start(namespace_poll_interval);
    }
    std::exchange(go_on_, {})();
  }

  service::Session& session_;
  Text ns_;
  std::function<void()> go_on_;
  Instant deadline_ = steady_now() + namespace_wait_max;
  Timer timer_;
};

}  // namespace

bool must_wait_for_namespace(const service::Session& session, const kube::Request& request,
                             const kube::Route& route) {
  const bool may_create =
      request.message.method == "POST" ||
      kube::body_type(request.message, route.resource) == kube::BodyType::ApplyPatch;
  const Text& ns = route.key.ns;
  return may_create && !ns.empty() && ns != default_namespace && is_missing(session, ns);
}

std::unique_ptr<kube::Job> wait_for_namespace(Loop& loop, service::Session& session, const Text& ns,
                                              std::function<void()> go_on) {
  return std::make_unique<NamespaceWait>(loop, session, ns, std::move(go_on));
}

}  // namespace sluice::dispatch
