#include "net/replication/options.h"

#include "engine/model/syntax.h"

namespace sluice::replication {

Result<std::vector<EtcdMember>> parse_members(std::string_view urls) {
  std::vector<EtcdMember> members;
  do {
    const std::string_view url = trim(take_until(urls, ','));
    const bool tls = url.starts_with("https://");
    std::string_view host_and_port = url.substr(tls                          ? 8
                                                : url.starts_with("http://") ? 7
                                                                             : url.size());
    if (host_and_port.ends_with('/')) host_and_port.remove_suffix(1);
    const Result<Address> address = parse_address(host_and_port);
    if (!address || address->is_unix()) {
      return fail(Code::Invalid, "each member must be a URL such as http://127.0.0.1:2379");
    }
    members.push_back({*address, tls});
  } while (!urls.empty());
  return members;
}

std::string to_string(const EtcdMember& member) {
  return (member.tls ? "https://" : "http://") + to_string(member.address);
}

}  // namespace sluice::replication
