#include "tools/cli/devices.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>

#include "engine/admission/device_variables.h"
#include "engine/model/syntax.h"
#include "tools/cli/range.h"
#include "tools/cli/requests.h"

namespace sluice::cli {
namespace {

struct DeviceOptions {
  Text flavor;
  List<DevicePool> take_out;
  List<DevicePool> put_back;
};

bool lists_device(const List<Text>& names, const Text& name) {
  return std::ranges::count(names, name) > 0;
}

// One name, or a range of numbers such as 4-7.
Result<> add_names(std::string_view word, List<Text>& names) {
  const auto add = [&](const Text& name) -> Result<> {
    if (lists_device(names, name)) return usage_error(quote(name) + " is given more than once");
    names.push_back(name);
    return {};
  };
  constexpr std::int64_t range_max = 1000;  // The server has the real limit.
  const std::optional<Range> range = parse_range(word);
  if (!range) return add(word);
  const auto [first, last] = *range;
  if (last < first || last - first >= range_max) {
    return usage_error(
        fmt::format("{} must be a rising range of up to {} numbers", quote(word), range_max));
  }
  for (std::int64_t i = 0; i <= last - first; ++i) SLUICE_TRY(add(std::to_string(first + i)));
  return {};
}

Result<> set_in_service(std::vector<Object>& flavors, const Text& resource, const Text& name,
                        bool in_service) {
  std::vector<DevicePool*> found;
  for (Object& flavor : flavors) {
    for (DevicePool& pool : flavor.edit_spec<FlavorSpec>().devices.edit()) {
      if (pool.resource == resource && lists_device(pool.names, name)) found.push_back(&pool);
    }
  }
  const std::string device = quote(format_devices(resource, {name}));
  if (found.empty()) return fail(Code::NotFound, "there is no device " + device);
  if (found.size() > 1) return usage_error("several flavors have " + device + "; give --flavor");
  List<Text>& out = found.front()->out_of_service;
  if (in_service) out.erase_if([&](const Text& each) { return each == name; });
  if (!in_service && !lists_device(out, name)) out.push_back(name);
  return {};
}

Result<> change_service(client::Client& client, std::vector<Object>& flavors,
                        const DeviceOptions& options) {
  const std::vector<Object> before = flavors;
  for (const bool in_service : {false, true}) {
    for (const DevicePool& pool : in_service ? options.put_back : options.take_out) {
      for (const Text& name : pool.names) {
        SLUICE_TRY(set_in_service(flavors, pool.resource, name, in_service));
      }
    }
  }
  Transaction changes;
  for (std::size_t i = 0; i < flavors.size(); ++i) {
    if (flavors[i] == before[i]) continue;
    changes.operations.emplace_back(flavors[i].key(), op::Update{flavors[i].definition},
                                    Precondition{.revision = flavors[i].revision});
  }
  if (!changes.operations.empty()) SLUICE_TRY(client.transact(std::move(changes)));
  return {};
}

using DeviceUsers = std::map<std::tuple<Text, Text, Text>, ObjectPtr>;

Result<DeviceUsers> device_users(client::Client& client, const std::vector<Text>& namespaces) {
  DeviceUsers users;
  for (const Text& ns : namespaces) {
    for (const Phase phase : {Phase::Reserved, Phase::Admitted, Phase::Evicting}) {
      const Result<api::Page> page =
          client.list({.kind = Kind::Unit, .ns = ns, .fields = {{Field::Phase, to_string(phase)}}});
      SLUICE_TRY(page);
      for (const ObjectPtr& unit : page->objects) {
        for (const DeviceGrant& grant : unit->status_as<UnitStatus>().admission->devices) {
          for (const Text& name : grant.names) users[{grant.flavor, grant.resource, name}] = unit;
        }
      }
    }
  }
  return users;
}

Result<> print_devices(client::Client& client, const std::vector<Object>& flavors) {
  const Result<api::ServerStatus> caller = client.call(api::GetStatus{});
  SLUICE_TRY(caller);
  Result<DeviceUsers> users = device_users(client, namespaces_to_list(*caller));
  SLUICE_TRY(users);
  const std::string none = caller->namespaces.empty() ? "" : "?";
  Table table({"FLAVOR", "RESOURCE", "DEVICE", "STATE", "UNIT", "OWNER"});
  for (const Object& flavor : flavors) {
    for (const DevicePool& pool : flavor.spec_as<FlavorSpec>().devices) {
      for (const Text& name : pool.names) {
        const ObjectPtr& unit = (*users)[{flavor.key().name, pool.resource, name}];
        table.add({flavor.key().name.str(), pool.resource.str(), name.str(),
                   lists_device(pool.out_of_service, name) ? "out-of-service" : "in-service",
                   unit ? fmt::format("{}/{}", unit->key().ns, unit->key().name) : none,
                   unit ? unit->metadata().owner.str() : none});
      }
    }
  }
  table.print_rows();
  if (!caller->namespaces.empty())
    report("? is free, or in use in a namespace that you cannot see");
  return {};
}

Result<> manage_devices(const DeviceOptions& options, const Invocation& invocation) {
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  const Result<api::Page> page = client->list({.kind = Kind::ResourceFlavor});
  SLUICE_TRY(page);
  std::vector<Object> flavors;
  for (const ObjectPtr& flavor : page->objects) {
    const bool is_meant = options.flavor.empty() || options.flavor == flavor->key().name;
    if (is_meant && !flavor->spec_as<FlavorSpec>().devices.empty()) flavors.push_back(*flavor);
  }
  SLUICE_TRY(change_service(*client, flavors, options));
  if (!flavors.empty()) return print_devices(*client, flavors);
  report("no device found");
  return {};
}

}  // namespace

Reader into_devices(List<DevicePool>& pools) {
  return [&pools](std::string_view text) -> Result<> {
    std::string_view names = text;
    DevicePool pool{.resource = trim(take_until(names, '='))};
    if (pool.resource.empty() || names.empty() || names.find('=') != std::string_view::npos) {
      return usage_error(quote(text) + " must be of the form nvidia.com/gpu=0,1,2,3");
    }
    if (std::ranges::count(pools, pool.resource, &DevicePool::resource) > 0) {
      return usage_error(quote(pool.resource) + " is given more than once");
    }
    while (!names.empty()) {
      SLUICE_TRY(add_names(trim(take_until(names, ',')), pool.names));
    }
    pools.push_back(std::move(pool));
    return {};
  };
}

void add_devices(FlavorSpec& flavor, const List<DevicePool>& pools) {
  for (const DevicePool& more : pools) {
    if (std::ranges::count(flavor.devices, more.resource, &DevicePool::resource) == 0) {
      flavor.devices.push_back({more.resource});
    }
    const std::span<DevicePool> all = flavor.devices.edit();
    List<Text>& names = std::ranges::find(all, more.resource, &DevicePool::resource)->names;
    for (const Text& name : more.names) {
      if (!lists_device(names, name)) names.push_back(name);
    }
  }
}

Command devices_command() {
  auto o = std::make_shared<DeviceOptions>();
  return {
      .name = "devices",
      .summary = "Show which unit has each device, or take one out of service",
      .details = "A unit keeps a device that is taken out of service, and no further unit gets it.",
      .example = "sluice devices\nsluice devices --take-out nvidia.com/gpu=2",
      .options = {{"--take-out", "DEVICES", "Take these out of service, as in nvidia.com/gpu=2,3",
                   into_devices(o->take_out), Use::Repeated},
                  {"--put-back", "DEVICES", "Put these back in service", into_devices(o->put_back),
                   Use::Repeated},
                  {"--flavor", "NAME", "Only the devices of this flavor", into(o->flavor)}},
      .uses_server = true,
      .run = [o](Invocation& invocation) { return manage_devices(*o, invocation); }};
}

}  // namespace sluice::cli
