#include "tools/serve/access_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>

#include "engine/model/syntax.h"
#include "net/address/unix_users.h"
#include "storage/codec/json/source_text.h"
#include "tools/command/output.h"

namespace sluice {
namespace {

using codec::Json;
using service::Permissions;
using service::Role;

constexpr std::size_t token_bytes_min = 16;
constexpr std::size_t token_bytes_max = 4096;
constexpr std::size_t identity_name_bytes_max = 128;

// Without a colon, so that none passes for the "uid:N" of a user who is not listed.
bool is_identity_name(std::string_view text) {
  const auto is_allowed = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           std::string_view("-_.@").find(c) != std::string_view::npos;
  };
  return !text.empty() && text.size() <= identity_name_bytes_max &&
         std::ranges::all_of(text, is_allowed);
}

// Errors here and below have the path of their field, from the object that is being read.
Result<> check_keys(const Json& object, const std::vector<std::string_view>& known) {
  const std::string keys = join({known.begin(), known.end()}, ", ");
  if (!object.is_object()) return invalid("", "must be an object with the keys: " + keys);
  for (const Json::Member& member : object.members()) {
    if (std::ranges::count(known, member.name.view()) > 0) continue;
    return invalid(member.name.str(), fmt::format("has an unknown key{}; the keys are: {}",
                                                  suggestion(member.name, known), keys));
  }
  return {};
}

// One entry of the list.
class IdentityReader {
 public:
  IdentityReader(const Json& entry, service::Identities& identities)
      : entry_(entry), identities_(identities) {}

  Result<Text> read() {
    SLUICE_TRY(read_name());
    SLUICE_TRY(read_role());
    SLUICE_TRY(each("namespaces", &IdentityReader::add_namespace));
    std::ranges::sort(permissions_.namespaces);  // Another order is no change of rights.
    SLUICE_TRY(read_priority_cap());
    SLUICE_TRY(each("token", &IdentityReader::add_token));
    SLUICE_TRY(each("commonName", &IdentityReader::add_common_name));
    SLUICE_TRY(each("uid", &IdentityReader::add_uid));
    SLUICE_TRY(each("user", &IdentityReader::add_user));
    SLUICE_TRY(each("group", &IdentityReader::add_group));
    if (!has_credential() && !has("group")) {
      return invalid("", "needs a token, a commonName or a uid; or a user or a group");
    }
    return permissions_.name;
  }

  bool has_unknown_user() const { return has_unknown_user_; }

 private:
  using Fault = std::optional<std::string>;

  bool has(std::string_view key) const { return entry_.find(key) != nullptr; }
  bool has_credential() const {
    return has("token") || has("commonName") || has("uid") || has("user");
  }
  Text word(std::string_view key) const { return entry_[key].quoted().text(); }

  // Of a key that has one value or a list. One without any must not pass for "all" or "none".
  Result<> each(const std::string& key, Fault (IdentityReader::*add)(const Text&)) {
    if (!has(key)) return {};
    const Json& value = entry_[key];
    const List<Json> items = value.is_array() ? value.items() : List<Json>{value};
    if (value.is_null() || items.empty())
      return invalid(key, "has no value; give one, or remove it");
    for (const Json& item : items) {
      if (const Fault fault = (this->*add)(item.quoted().text())) {
        return invalid(value.is_array() ? fmt::format("{}[{}]", key, &item - items.begin()) : key,
                       *fault);
      }
    }
    return {};
  }

  Result<> read_name() {
    if (has("group")) {
      if (!has("name") && !has_credential()) return {};
      return invalid("group",
                     "needs an entry of its own, without a name: each member keeps its login");
    }
    permissions_.name = word(has("name") || entry_["user"].is_array() ? "name" : "user");
    if (permissions_.name == service::anonymous)
      return invalid("name", "is kept for --trust-loopback");
    if (is_identity_name(permissions_.name)) return {};
    return invalid("name", fmt::format("must be 1 to {} ASCII letters, digits and -_.@",
                                       identity_name_bytes_max));
  }

  Result<> read_role() {
    const Result<std::size_t> place =
        choose(word("role"), {"reader", "submitter", "admin", "worker"});
    if (!place) return invalid("role", "must be reader, submitter, worker or admin");
    permissions_.role = static_cast<Role>(*place);
    return {};
  }

  Result<> read_priority_cap() {
    using Limits = std::numeric_limits<std::int32_t>;
    if (!has("maxPriority")) return {};
    if (permissions_.role != Role::Submitter)
      return invalid("maxPriority", "is only for a submitter");
    const Json& given = entry_["maxPriority"];
    const auto value = given.is_number() ? given.to_integer() : parse_integer(given.text());
    if (value && *value >= Limits::min() && *value <= Limits::max()) {
      permissions_.priority_max = static_cast<std::int32_t>(*value);
    } else if (!value && given.is_string() && syntax::subdomain.allows(given.text())) {
      permissions_.priority_max = given.text();
    } else {
      return invalid("maxPriority",
                     "must be a whole number of 32 bits, or a priority class's name");
    }
    return {};
  }

  Fault add_namespace(const Text& name) {
    if (!syntax::dns_label.allows(name)) {
      return "must be a namespace's name; write several as [a, b], and leave the key out for all";
    }
    permissions_.namespaces.push_back(name);
    return {};
  }

  Fault add_token(const Text& token) {
    if (!tls::is_token(token) || token.size() < token_bytes_min || token.size() > token_bytes_max) {
      return fmt::format(
          "must be {} to {} ASCII characters without a space; make one with "
          "`openssl rand -hex 32`",
          token_bytes_min, token_bytes_max);
    }
    return unless_added(identities_.add_token(token, permissions_));
  }

  Fault add_common_name(const Text& name) {
    if (name.empty()) return "must be the CN of a certificate's subject";
    return unless_added(identities_.add_common_name(name, permissions_));
  }

  Fault add_uid(const Text& text) {
    const std::optional<std::int64_t> uid = parse_integer(text);
    if (!uid || *uid < 0 || *uid >= std::numeric_limits<std::uint32_t>::max()) {
      return "must be a user's number, as `id -u NAME` prints it";
    }
    return unless_added(identities_.add_uid(static_cast<std::uint32_t>(*uid), permissions_));
  }

  Fault add_user(const Text& login) {
    const std::optional<std::uint32_t> uid = find_uid(login.str());
    if (uid) return unless_added(identities_.add_uid(*uid, permissions_));
    // An account that has been deleted must not keep the server from starting.
    if (!is_identity_name(login)) return "is not a user of this machine";
    has_unknown_user_ = true;
    return unless_added(identities_.add_login(login, permissions_));
  }

  Fault add_group(const Text& name) {
    const std::optional<std::uint32_t> gid = find_gid(name.str());
    if (!gid) return "is not a group of this machine";
    return unless_added(identities_.add_group(*gid, permissions_));
  }

  static Fault unless_added(bool added) { return added ? Fault() : "is listed twice"; }

  const Json& entry_;
  service::Identities& identities_;
  Permissions permissions_;
  bool has_unknown_user_ = false;
};

Result<service::Identities> identities_in(const codec::Document& document,
                                          const AccessWarning& warn) {
  // `place` gives the line, and only `shown` is printed.
  const auto refuse = [&](const std::string& place, std::string_view shown, std::string_view why) {
    return codec::fault_at_line(document.lines.line_of(place), fmt::format("{} {}", shown, why));
  };
  if (const Result<> keys = check_keys(document.value, {"identities"}); !keys) {
    return refuse(keys.error().field, "the file", keys.error().message);
  }
  const Json& list = document.value["identities"];
  if (!list.is_array() && !list.is_null()) {
    return refuse("identities", "identities", "must be a list; start each entry with a dash");
  }

  service::Identities identities;
  identities.close();
  std::set<Text> names;
  for (const Json& entry : list.items()) {
    const std::string path = fmt::format("identities[{}]", &entry - list.items().begin());
    const auto below = [&](const std::string& field) {
      return field.empty() ? path : fmt::format("{}.{}", path, field);
    };
    const Result<> keys = check_keys(entry, {"name", "role", "namespaces", "maxPriority", "token",
                                             "commonName", "uid", "user", "group"});
    if (!keys) return refuse(below(keys.error().field), path, keys.error().message);
    IdentityReader reader(entry, identities);
    const Result<Text> name = reader.read();
    if (!name) {
      const std::string field = below(name.error().field);
      return refuse(field, field, name.error().message);
    }
    if (!name->empty() && !names.insert(*name).second)
      return refuse(below("name"), below("name"), "is listed twice");
    if (reader.has_unknown_user()) {
      warn(refuse(below("user"), below("user"), "is not a user of this machine").value().message);
    }
  }
  return identities;
}

Result<service::Identities> parse_identities(std::string_view text, const AccessWarning& warn) {
  SLUICE_TRY(codec::to_clean_utf8(text));
  const Result<std::vector<codec::Document>> documents = codec::parse_yaml(text);
  if (!documents) {
    std::string_view message = documents.error().message;
    return fail(Code::Malformed,
                fmt::format("{}: this is not valid YAML or JSON; look for a missing dash or quote, "
                            "a tab, a comment without #, or a key that is there twice",
                            take_until(message, ':')));
  }
  // A file is empty for a moment while it is rewritten.
  if (documents->empty()) {
    return fail(Code::Invalid, "the file is empty; to list nobody, write `identities: []`");
  }
  if (documents->size() > 1) {
    return codec::fault_at_line((*documents)[1].lines.line_of(),
                                "a second document is not allowed");
  }
  return identities_in(documents->front(), warn);
}

}  // namespace

Result<service::Identities> read_identities(const tls::File& file, const AccessWarning& warn) {
  Result<service::Identities> identities =
      parse_identities(file.text, [&](const std::string& text) { warn(file.path + ": " + text); });
  if (!identities) identities.error().message.insert(0, file.path + ": ");
  return identities;
}

}  // namespace sluice
