#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/model/error.h"
#include "net/loop/loop.h"

namespace sluice {

// Tells when a file may have changed, without polling. It watches the file's directory, and so sees
// the file replaced by a rename or behind a link, as Kubernetes does with a mounted Secret.
class FileWatch {
 public:
  static Result<std::unique_ptr<FileWatch>> open(Loop& loop, const std::string& file,
                                                 std::function<void()> on_stir);
  FileWatch(const FileWatch&) = delete;
  FileWatch& operator=(const FileWatch&) = delete;
  ~FileWatch();

 private:
  struct State;
  explicit FileWatch(State* state) : state_(state) {}

  State* state_;  // libuv frees it.
};

}  // namespace sluice
