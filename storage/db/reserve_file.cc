#include "storage/db/reserve_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

namespace sluice::storage {

ReserveFile::ReserveFile(Directory directory, std::uint64_t bytes_max)
    : directory_(std::move(directory)),
      file_(directory_.file(reserve_file_name)),
      bytes_(bytes_max) {
  struct statvfs volume {};
  if (::statvfs(directory_.path().c_str(), &volume) == 0 && volume.f_blocks > 0) {
    bytes_ = std::min<std::uint64_t>(bytes_, volume.f_blocks * volume.f_frsize / 8);
  }
  held_ = directory_.disk().size(file_) == bytes_ && is_free(bytes_);
  if (held_) return;
  ::unlink(file_.c_str());
  take();
}

bool ReserveFile::take() {
  if (held_) return true;
  const std::scoped_lock lock(mutex_);
  if (!held_) held_ = bytes_ == 0 || (is_free(2 * bytes_) && allocate());
  return held_;
}

bool ReserveFile::is_free(std::uint64_t bytes) const {
  return directory_.disk().free_bytes(directory_.path()).value_or(0) >= bytes;
}

bool ReserveFile::allocate() const {
  const int descriptor = ::open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return false;
  const bool allocated = ::posix_fallocate(descriptor, 0, static_cast<off_t>(bytes_)) == 0;
  ::close(descriptor);
  if (!allocated) ::unlink(file_.c_str());
  return allocated;
}

}  // namespace sluice::storage
