#include "storage/db/disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

namespace sluice::storage {
namespace {

std::string parent_of(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

// Does not follow symbolic links.
Result<> remove_tree(const Disk& disk, const std::string& path) {
  struct stat info {};
  if (::lstat(path.c_str(), &info) != 0 || !S_ISDIR(info.st_mode)) {
    return to_result(disk.env()->DeleteFile(path));
  }
  const auto names = disk.list(path);
  SLUICE_TRY(names);
  for (const std::string& name : *names) {
    SLUICE_TRY(remove_tree(disk, std::filesystem::path(path) / name));
  }
  return to_result(disk.env()->DeleteDir(path));
}

class RealFiles : public rocksdb::FileSystemWrapper {
 public:
  RealFiles() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}
  const char* Name() const override { return "RealFiles"; }

  // RocksDB takes the preferred size of a transfer for that of a block, and on FUSE they differ.
  rocksdb::IOStatus GetFreeSpace(const std::string& path, const rocksdb::IOOptions& /*options*/,
                                 std::uint64_t* bytes,
                                 rocksdb::IODebugContext* /*debug*/) override {
    struct statvfs volume {};
    if (::statvfs(path.c_str(), &volume) != 0) {
      return rocksdb::IOStatus::IOError(path, std::generic_category().message(errno));
    }
    *bytes = volume.f_frsize * (::geteuid() == 0 ? volume.f_bfree : volume.f_bavail);
    return rocksdb::IOStatus::OK();
  }
};

}  // namespace

tl::unexpected<Error> failure(const rocksdb::Status& status) {
  // A file that RocksDB expects and does not find is damage too.
  const bool damaged = status.IsCorruption() || status.IsPathNotFound() || status.IsNotFound() ||
                       status.IsInvalidArgument() || status.IsNotSupported();
  std::string message = status.getState() != nullptr ? status.getState() : status.ToString();
  std::ranges::replace_if(
      message, [](unsigned char c) { return c < ' '; }, ' ');
  return fail(damaged ? Code::Damaged : Code::Io, std::move(message));
}

Result<> to_result(const rocksdb::Status& status) {
  if (!status.ok()) return failure(status);
  return {};
}

std::shared_ptr<Disk> Disk::real() {
  return std::make_shared<Disk>(rocksdb::NewCompositeEnv(std::make_shared<RealFiles>()));
}

void Disk::put_requests_first() {
  // On Linux this affects the calling thread alone. RocksDB's own "low" is the lowest there is, and
  // would let other programs starve the flushes.
  const auto give_way = [](void* /*unused*/) { std::ignore = ::nice(10); };
  for (const auto pool : {rocksdb::Env::HIGH, rocksdb::Env::LOW}) {
    rocksdb::Env::Default()->IncBackgroundThreadsIfNeeded(1, pool);
    rocksdb::Env::Default()->Schedule(give_way, nullptr, pool);
  }
}

Disk::Disk(std::shared_ptr<rocksdb::Env> env)
    : env_(std::move(env)), files_(env_->GetFileSystem()) {}

bool Disk::contains(const std::string& directory, const std::string& path) {
  const auto resolved = [](const std::string& name) {
    std::error_code error;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(name, error), error) / "";
  };
  return resolved(path).native().starts_with(resolved(directory).native());
}

Result<bool> Disk::exists(const std::string& path) const {
  // Not FileExists(), which takes a refused permission for a missing file.
  struct stat info {};
  if (::stat(path.c_str(), &info) == 0) return true;
  if (errno == ENOENT) return false;
  return fail(Code::Io, path + ": " + std::generic_category().message(errno));
}

Result<std::vector<std::string>> Disk::list(const std::string& directory) const {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return fail(Code::Io, directory + ": " + error.message());
  std::ranges::sort(names);
  return names;
}

Result<std::string> Disk::read(const std::string& file) const {
  std::string bytes;
  SLUICE_TRY(to_result(rocksdb::ReadFileToString(files_.get(), file, &bytes)));
  return bytes;
}

std::uint64_t Disk::size(const std::string& path) const {
  struct stat info {};
  if (::lstat(path.c_str(), &info) != 0) return 0;
  if (!S_ISDIR(info.st_mode)) return info.st_size;
  std::uint64_t total = 0;
  for (const std::string& name : list(path).value_or(std::vector<std::string>())) {
    total += size(std::filesystem::path(path) / name);
  }
  return total;
}

Result<std::uint64_t> Disk::free_bytes(const std::string& directory) const {
  std::uint64_t bytes = 0;
  SLUICE_TRY(to_result(env_->GetFreeSpace(directory, &bytes)));
  return bytes;
}

Result<> Disk::make_directory(const std::string& path) {
  const auto present = exists(path);
  SLUICE_TRY(present);
  if (!*present) {
    const std::string parent = parent_of(path);
    if (!exists(parent).value_or(true)) SLUICE_TRY(make_directory(parent));
    SLUICE_TRY(to_result(env_->CreateDirIfMissing(path)));
    SLUICE_TRY(sync_parent(path));
  }
  // This may fail for the root of a mounted volume; the directories that we make in it are ours.
  ::chmod(path.c_str(), S_IRWXU);
  return {};
}

Result<> Disk::write(const std::string& file, std::string_view bytes) {
  SLUICE_TRY(
      to_result(rocksdb::WriteStringToFile(files_.get(), bytes, file, /*should_sync=*/true)));
  return sync_parent(file);
}

Result<> Disk::overwrite(const std::string& file, std::uint64_t offset, std::string_view bytes) {
  std::unique_ptr<rocksdb::FSRandomRWFile> open;
  SLUICE_TRY(to_result(files_->NewRandomRWFile(file, {}, &open, nullptr)));
  SLUICE_TRY(to_result(open->Write(offset, bytes, {}, nullptr)));
  return to_result(open->Sync({}, nullptr));
}

Result<> Disk::rename(const std::string& from, const std::string& to) {
  SLUICE_TRY(to_result(env_->RenameFile(from, to)));
  return sync_parent(to);
}

Result<> Disk::link(const std::string& from, const std::string& to) {
  SLUICE_TRY(to_result(env_->LinkFile(from, to)));
  return sync_parent(to);
}

Result<> Disk::remove(const std::string& path) {
  struct stat info {};
  if (::lstat(path.c_str(), &info) != 0 && errno == ENOENT) return {};
  SLUICE_TRY(remove_tree(*this, path));
  return sync_parent(path);
}

Result<> Disk::sync_parent(const std::string& path) {
  std::unique_ptr<rocksdb::FSDirectory> parent;
  SLUICE_TRY(to_result(files_->NewDirectory(parent_of(path), {}, &parent, nullptr)));
  const rocksdb::Status synced = parent->Fsync({}, nullptr);
  parent->Close({}, nullptr).PermitUncheckedError();
  return to_result(synced);
}

}  // namespace sluice::storage
