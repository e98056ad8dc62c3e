#include "engine/admission/device_variables.h"

#include <fmt/format.h>

#include <map>
#include <vector>

namespace sluice {

std::string format_devices(const Text& resource, const List<Text>& names) {
  std::string text = resource.str() + '=';
  for (const Text& name : names) text += (&name == names.begin() ? "" : ",") + name.str();
  return text;
}

List<Text> device_names(const List<DeviceGrant>& grants) {
  List<Text> names;
  for (const DeviceGrant& grant : grants) {
    for (const Text& name : grant.names) names.push_back(name);
  }
  return names;
}

Labels device_variables(const List<DeviceGrant>& grants) {
  Labels variables;
  std::vector<std::string> all;
  std::map<std::string_view, std::vector<std::string>> visible;  // By variable.
  for (const DeviceGrant& grant : grants) {
    if (!grant.names.empty()) all.push_back(format_devices(grant.resource, grant.names));
    const bool is_nvidia = grant.resource.view().starts_with("nvidia.com/");
    if (!is_nvidia && grant.resource != "amd.com/gpu") continue;
    auto& names = visible[is_nvidia ? "CUDA_VISIBLE_DEVICES" : "ROCR_VISIBLE_DEVICES"];
    for (const Text& name : grant.names) names.push_back(name.str());
    // A number must mean the same card to every command, and to nvidia-smi.
    if (is_nvidia) set_label(variables, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  }
  for (const auto& [variable, names] : visible) {
    set_label(variables, variable, fmt::format("{}", fmt::join(names, ",")));
  }
  if (!grants.empty()) {
    set_label(variables, "SLUICE_DEVICES", fmt::format("{}", fmt::join(all, " ")));
  }
  return variables;
}

}  // namespace sluice
