#include "net/replication/errand.h"

#include <algorithm>
#include <array>

#include "storage/codec/json/value.h"

namespace sluice::replication {
namespace {

using codec::Json;

constexpr std::array<std::string_view, 4> kind_names{"presence", "native", "http", "checkpoint"};
constexpr std::array<std::string_view, 4> user_names{"stranger", "member", "owner", "trusted"};

}  // namespace

std::string to_line(const Errand& errand) {
  Json fields = Json::object(
      {{"kind", Json::string(kind_names[static_cast<std::size_t>(errand.kind)])},
       {"secret", Json::string(errand.secret)},
       {"user", Json::string(user_names[static_cast<std::size_t>(errand.client.user)])},
       {"tls", Json::boolean(errand.client.tls)},
       {"commonName", Json::string(errand.client.common_name)}});
  if (errand.client.uid) fields.set("uid", Json::integer(*errand.client.uid));
  return std::string(Errand::mark) + to_string(fields) + '\n';
}

std::optional<Errand> parse_errand(std::string_view line) {
  if (!line.starts_with(Errand::mark)) return std::nullopt;
  const Json fields = codec::parse_json(line.substr(Errand::mark.size())).value_or(Json());
  const auto* name = std::ranges::find(kind_names, std::string_view(fields["kind"].text()));
  if (name == kind_names.end()) return std::nullopt;
  Errand errand{static_cast<Errand::Kind>(name - kind_names.begin()),
                fields["secret"].text().str(),
                {.tls = fields["tls"].is_true(), .common_name = fields["commonName"].text().str()}};
  if (const auto uid = fields["uid"].to_integer())
    errand.client.uid = static_cast<std::uint32_t>(*uid);
  const auto* user = std::ranges::find(user_names, std::string_view(fields["user"].text()));
  if (user != user_names.end())
    errand.client.user = static_cast<LocalUser>(user - user_names.begin());
  return errand;
}

}  // namespace sluice::replication
