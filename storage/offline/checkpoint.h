#pragma once

#include <functional>
#include <string>

#include "storage/db/directory.h"
#include "storage/offline/progress.h"
#include "storage/snapshot.h"

// A checkpoint is a whole store, with its history, as a stream of parts that another node turns
// into its own copy. Neither side holds more than a few MiB of it in memory.
namespace sluice::storage {

using PartSink = std::function<Result<>(const std::string& part)>;
using PartSource = std::function<Result<std::string>()>;

Result<> send_checkpoint(Snapshot& source, const PartSink& send);

// Builds and verifies the copy inside `directory`, and only then lets it replace any store there.
// Damaged if the parts are not a sound store with the identity's id.
Result<> receive_checkpoint(const Directory& directory, const Identity& identity,
                            const PartSource& next, const Progress& progress = {});

// Call it before opening a directory whose store may have been replaced.
Result<> complete_replacement(const Directory& directory);

}  // namespace sluice::storage
