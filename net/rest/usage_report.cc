#include "net/rest/usage_report.h"

#include <algorithm>
#include <array>

#include "engine/model/syntax.h"
#include "net/kube/status.h"
#include "storage/codec/json/usage_format.h"

namespace sluice::rest {
namespace {

Result<> read_usage_parameter(std::string_view name, std::string_view value, Timestamp now,
                              UsageQuery& query) {
  if (name == "since") {
    return codec::parse_usage_time(value, now).map([&](Timestamp time) { query.since = time; });
  }
  if (name == "until") {
    return codec::parse_usage_time(value, now).map([&](Timestamp time) { query.until = time; });
  }
  if (name == "by") {
    constexpr std::array<std::string_view, 3> groupings{"queue", "namespace", "owner"};
    const auto* found = std::ranges::find(groupings, value);
    if (found == groupings.end()) {
      return fail(Code::Malformed, quote(value) + " must be queue, namespace or owner");
    }
    query.by = static_cast<UsageGrouping>(found - groupings.begin());
  }
  if (name == "namespace") query.namespaces.emplace_back(value);
  return {};
}

}  // namespace

void answer_usage(service::Session& session, http::Responder& responder,
                  const kube::Request& request) {
  const Timestamp now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  UsageQuery query{.since = now - codec::default_usage_range};
  for (const auto& [name, value] : request.target.query) {
    if (value.empty()) continue;
    if (const Result<> read = read_usage_parameter(name, value, now, query); !read) {
      return responder.respond(kube::failure(400, name + ": " + read.error().message));
    }
  }
  session.call(api::Usage{std::move(query)}, [&responder](const Result<UsageReport>& usage) {
    responder.respond(usage ? http::Response{.body = codec::to_string(codec::to_json(*usage))}
                            : kube::failure(usage.error()));
  });
}

}  // namespace sluice::rest
