#include "net/dispatch/forwarder.h"

#include <fmt/core.h>

#include <utility>

#include "engine/model/syntax.h"
#include "net/http/syntax.h"
#include "net/kube/routes.h"
#include "net/kube/status.h"

namespace sluice::dispatch {
namespace {

// Without those that are about one connection, or that the next one writes itself.
std::string headers_to_pass_on(const http::Message& message, bool keeps_type) {
  std::string lines;
  for (std::string_view rest = message.headers; !rest.empty();) {
    std::string_view value = take_until(rest, '\n');
    const std::string_view name = take_until(value, ':');
    if (name == "connection" || name == "content-length" || name == "transfer-encoding" ||
        name == "expect" || name == "upgrade" || (name == "content-type" && !keeps_type)) {
      continue;
    }
    lines += fmt::format("{}: {}\r\n", name, trim(value));
  }
  return lines;
}

}  // namespace

Result<> Forwarder::forward(const http::Message& request, bool may_wait) {
  if (!tunnel_) {
    auto opened = upstream_.open(replication::PeerHello::Kind::Http, responder_.peer(), *this);
    SLUICE_TRY(opened);
    tunnel_ = std::move(*opened);
    parser_.reset();
  }
  awaited_ = http::is_read(request.method) ? Awaited::Read : Awaited::Write;
  tunnel_->set_owed(!may_wait);
  tunnel_->stream().write(fmt::format("{} {} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n",
                                      awaited_ == Awaited::Read ? "GET" : request.method,
                                      request.target, headers_to_pass_on(request, true),
                                      request.body.size()));
  tunnel_->stream().write(request.body);
  return {};
}

std::size_t Forwarder::on_data(std::string_view bytes) {
  const std::size_t used = parser_.feed(bytes);
  if (parser_.stage() == http::Parser::Stage::Refused || awaited_ == Awaited::Nothing) {
    on_closed();
  } else if (parser_.stage() == http::Parser::Stage::Complete) {
    http::Message& answer = parser_.message();
    awaited_ = Awaited::Nothing;
    responder_.respond({answer.status, std::move(answer.body), answer.header("content-type"),
                        headers_to_pass_on(answer, false)});
    tunnel_->set_owed(false);
    if (!answer.keep_alive) tunnel_.reset();
    parser_.reset();
  }
  return used;
}

void Forwarder::on_closed() {
  tunnel_.reset();
  const Awaited lost = std::exchange(awaited_, Awaited::Nothing);
  const std::string cause = "this node has lost its connection to the leader";
  if (lost == Awaited::Read) responder_.respond(kube::failure({Code::Unavailable, cause}));
  if (lost == Awaited::Write) {
    responder_.respond(
        kube::failure({Code::OutcomeUnknown, "the write may or may not have happened: " + cause}));
  }
}

}  // namespace sluice::dispatch
