#include "net/loop/file_watch.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "net/loop/loop_state.h"

namespace sluice {

struct FileWatch::State {
  // A write to a neighbour, such as a log, changes nothing about the file.
  static void on_event(uv_fs_event_t* watch, const char* changed, int events, int /*status*/) {
    const State& state = *static_cast<State*>(watch->data);
    if ((events & UV_RENAME) != 0 || changed == nullptr || state.name == changed) state.on_stir();
  }

  std::string name;
  std::function<void()> on_stir;
  uv_fs_event_t handle{};
};

Result<std::unique_ptr<FileWatch>> FileWatch::open(Loop& loop, const std::string& file,
                                                   std::function<void()> on_stir) {
  const std::filesystem::path path(file);
  const std::string directory = path.has_parent_path() ? path.parent_path() : ".";
  auto* state = new State{path.filename(), std::move(on_stir)};
  uv_fs_event_init(&loop.state().loop, &state->handle);
  state->handle.data = state;
  std::unique_ptr<FileWatch> watch(new FileWatch(state));
  if (const int error = uv_fs_event_start(&state->handle, State::on_event, directory.c_str(), 0)) {
    return fail(Code::Io, fmt::format("cannot watch {}: {}", directory, uv_strerror(error)));
  }
  return watch;
}

FileWatch::~FileWatch() { close_and_delete(state_); }

}  // namespace sluice
