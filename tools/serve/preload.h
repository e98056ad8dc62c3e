#pragma once

#include <span>
#include <string>
#include <vector>

#include "net/service/service.h"
#include "tools/manifests/manifests.h"

// `serve --apply`: objects that are stored at each start, before any client is let in.
namespace sluice {

// Refuses the objects that cannot be applied again and again.
Result<std::vector<manifests::File>> read_preload(std::span<const std::string> paths);

class Preload {
 public:
  explicit Preload(service::Service& service);

  // One transaction for each file, in order, up to the first refusal. What is being deleted is left
  // out, with a warning. The files must last until `done` is called.
  void apply(std::span<const manifests::File> files, service::Reply<> done);

 private:
  void apply_file(const manifests::File& file, std::span<const manifests::File> later,
                  service::Reply<> done);

  service::Session session_;
};

}  // namespace sluice
