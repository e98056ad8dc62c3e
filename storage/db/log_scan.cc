#include "storage/db/log_scan.h"

#include <array>
#include <cstdint>

#include "storage/db/bytes.h"

namespace sluice::storage {
namespace {

// A log is a sequence of blocks. A record is one or more fragments, none of which crosses a block's
// end; each has a checksum, a length and a type in front.
constexpr std::size_t log_block_bytes = 32768;
constexpr std::size_t fragment_header_bytes = 7;
enum class FragmentType : std::uint8_t { Whole = 1, First, Middle, Last };

constexpr std::size_t torn_logs_kept = 3;

// RocksDB's own CRC-32C is not among its public headers.
std::uint32_t fragment_checksum(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < remainders.size(); ++byte) {
      std::uint32_t value = byte;
      for (int bit = 0; bit < 8; ++bit) value = (value >> 1) ^ ((value & 1) * 0x82f63b78);
      remainders[byte] = value;
    }
    return remainders;
  }();
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) crc = (crc >> 8) ^ table[(crc ^ byte) & 0xff];
  return std::rotr(~crc, 15) + 0xa282ead8;  // The mask that RocksDB stores it under.
}

struct Fragment {
  FragmentType type;
  std::string_view bytes;

  bool starts() const { return type == FragmentType::Whole || type == FragmentType::First; }
  bool ends() const { return type == FragmentType::Whole || type == FragmentType::Last; }
};

std::optional<Fragment> fragment_at(std::string_view log, std::size_t offset) {
  ByteReader reader(log.substr(offset, log_block_bytes - offset % log_block_bytes));
  const auto checksum = reader.value<std::uint32_t>();
  const auto length = reader.value<std::uint16_t>();
  const std::string_view checked = reader.bytes(1 + std::size_t{length});
  if (!reader.ok()) return std::nullopt;
  const Fragment fragment{static_cast<FragmentType>(checked.front()), checked.substr(1)};
  if (fragment.type < FragmentType::Whole || fragment.type > FragmentType::Last)
    return std::nullopt;
  if (fragment_checksum(checked) != checksum) return std::nullopt;
  return fragment;
}

void scan_log(const std::string& file, std::string_view log, std::optional<LogFault>& fault,
              const std::function<void(std::string_view)>& visit) {
  const std::size_t data_end = log.find_last_not_of('\0') + 1;
  std::size_t whole_end = 0;
  std::string record;
  bool in_record = false;
  const auto note_fault = [&] {
    if (!fault) fault = LogFault{file, whole_end};
    in_record = false;
  };

  for (std::size_t offset = 0; offset < data_end;) {
    const std::size_t block_left = log_block_bytes - offset % log_block_bytes;
    if (block_left < fragment_header_bytes) {
      offset += block_left;
      continue;
    }
    const std::optional<Fragment> fragment = fragment_at(log, offset);
    if (!fragment) {
      note_fault();
      ++offset;  // The next fragment may start at any byte.
      continue;
    }
    offset += fragment_header_bytes + fragment->bytes.size();
    if (fragment->starts() == in_record) note_fault();
    if (fragment->starts()) {
      if (fault) fault->torn = false;
      in_record = true;
      record.clear();
    }
    if (!in_record) continue;
    if (visit) record += fragment->bytes;
    if (!fragment->ends()) continue;
    if (visit) visit(record);
    in_record = false;
    whole_end = offset;
  }
  if (in_record) note_fault();
}

// Sorted by their numbers, which may have different lengths.
Result<std::vector<std::string>> logs_in(const Disk& disk, const std::string& folder) {
  auto names = disk.list(folder);
  SLUICE_TRY(names);
  std::erase_if(*names, [](const std::string& name) { return !name.ends_with(".log"); });
  std::ranges::stable_sort(*names, {}, &std::string::size);
  for (std::string& name : *names) name.insert(0, folder + "/");
  return names;
}

}  // namespace

std::string describe(const LogFault& fault) {
  return fault.file + " cannot be read from byte " + std::to_string(fault.offset);
}

Result<std::optional<LogFault>> scan_logs(const Directory& directory,
                                          const std::function<void(std::string_view)>& visit) {
  const auto files = logs_in(directory.disk(), directory.database());
  SLUICE_TRY(files);
  std::optional<LogFault> fault;
  for (const std::string& file : *files) {
    const auto log = directory.disk().read(file);
    SLUICE_TRY(log);
    scan_log(file, *log, fault, visit);
  }
  return fault;
}

Result<std::optional<LogFault>> scan_manifest(const Directory& directory) {
  const auto name = directory.disk().read(directory.database() + "/CURRENT");
  SLUICE_TRY(name);
  const std::string file = directory.database() + "/" + name->substr(0, name->find('\n'));
  const auto manifest = directory.disk().read(file);
  SLUICE_TRY(manifest);
  std::optional<LogFault> fault;
  scan_log(file, *manifest, fault, {});
  return fault;
}

Result<std::vector<std::string>> list_logs(const Directory& directory) {
  return logs_in(directory.disk(), directory.database());
}

Result<std::string> heal_log(const Directory& directory, const LogFault& fault) {
  Disk& disk = directory.disk();
  const auto log = disk.read(fault.file);
  SLUICE_TRY(log);

  const std::string folder = directory.file("torn");
  SLUICE_TRY(disk.make_directory(folder));
  const auto copies = logs_in(disk, folder);
  SLUICE_TRY(copies);
  for (std::size_t oldest = 0; oldest + torn_logs_kept <= copies->size(); ++oldest) {
    SLUICE_TRY(disk.remove((*copies)[oldest]));
  }
  std::string copy = folder + fault.file.substr(fault.file.rfind('/'));
  // A second name takes no space, however large the torn write is.
  if (!disk.link(fault.file, copy)) {
    SLUICE_TRY(disk.remove(copy));  // Writing through a link would empty the log.
    SLUICE_TRY(disk.write(copy, *log));
  }

  const std::string healed = folder + "/healed";
  SLUICE_TRY(disk.write(healed, std::string_view(*log).substr(0, fault.offset)));
  SLUICE_TRY(disk.rename(healed, fault.file));
  return copy;
}

}  // namespace sluice::storage
