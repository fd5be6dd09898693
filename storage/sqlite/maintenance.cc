#include "storage/sqlite/maintenance.h"

#include <filesystem>

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>

#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "storage/sql/log_reader.h"
#include "storage/sqlite/file_lock.h"
#include "storage/sqlite/schema.h"

namespace rollcall {
namespace {

namespace fs = std::filesystem;
using sqlite::Connection;

bool Exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

absl::StatusOr<std::unique_ptr<Connection>> OpenReadOnly(const std::string& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return absl::NotFoundError("there is no such file");
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> database,
                   Connection::Open(sqlite::AsFileName(path), /*read_only=*/true));
  ASSIGN_OR_RETURN(const int64_t version, sqlite::VersionOf(*database));
  if (version == 0) return absl::DataLossError("it is empty");
  return database;
}

absl::StatusOr<int64_t> Check(const std::string& path) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Connection> database, OpenReadOnly(path));
  RETURN_IF_ERROR(sqlite::CreateCompatibilityViews(*database));
  int64_t entries = 0;
  RETURN_IF_ERROR(database->Transact([&]() -> absl::Status {
    RETURN_IF_ERROR(sqlite::CheckPages(*database, /*thorough=*/true));
    ASSIGN_OR_RETURN(entries, sql::CheckLog(*database));
    return absl::OkStatus();
  }));
  return entries;
}

// Makes a verified copy of `from` under a temporary name beside `destination`, and passes that name
// to `install`. The copy's epoch is empty, so that opening it starts a new one.
absl::Status Copy(const std::string& from, const std::string& destination,
                  const std::function<absl::Status(const std::string&)>& install) {
  const absl::StatusOr<std::unique_ptr<Connection>> original = OpenReadOnly(from);
  RETURN_IF_ERROR(sqlite::OpenError(from, original.status()));
  const std::string partial =
      sqlite::AsFileName(destination + ".partial-" + RandomId().substr(0, 8));
  const absl::Cleanup remove = [&partial] { unlink(partial.c_str()); };
  const auto write = [&]() -> absl::Status {
    RETURN_IF_ERROR(sqlite::FileLock().Acquire(partial));  // Creates it with a database's mode.
    RETURN_IF_ERROR((*original)->Run("VACUUM INTO ?", {partial}));
    ASSIGN_OR_RETURN(const std::unique_ptr<Connection> copy,
                     Connection::Open(partial, /*read_only=*/false));
    // Committing also syncs the whole file. The first UPDATE forces a write if the epoch is empty.
    RETURN_IF_ERROR(copy->RunScript(
        "PRAGMA synchronous = FULL; UPDATE meta SET epoch = 'x'; UPDATE meta SET epoch = ''"));
    return Check(partial).status();
  };
  const absl::Status status = write();
  if (absl::IsDataLoss(status)) return sqlite::OpenError(from, status);
  RETURN_IF_ERROR(Annotate("cannot write " + destination, status));
  return install(partial);
}

absl::Status Rename(const std::string& from, const std::string& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) return WriteError(to, error.value());
  const int directory = open(fs::absolute(to).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  const bool synced = directory >= 0 && fsync(directory) == 0;
  if (directory >= 0) close(directory);
  return synced ? absl::OkStatus() : absl::UnavailableError("cannot sync the directory of " + to);
}

}  // namespace

absl::StatusOr<int64_t> CheckDatabase(const std::string& path) {
  absl::StatusOr<int64_t> entries = Check(path);
  RETURN_IF_ERROR(sqlite::OpenError(path, entries.status()));
  return entries;
}

absl::Status BackUpDatabase(const std::string& path, const std::string& to) {
  if (to.ends_with("-wal") || to.ends_with("-shm") || to.ends_with("-journal"))
    return InvalidArgument("SQLite would mistake ", to, " for a journal file; choose another name");
  if (Exists(to)) return InvalidArgument(to, " exists already; remove it, or choose another name");
  return Copy(path, to, [&to](const std::string& partial) { return Rename(partial, to); });
}

absl::StatusOr<std::string> RestoreDatabase(const std::string& backup, const std::string& path) {
  // Replace a symlink's target and not the symlink, because the target may be on another volume.
  std::error_code ignored;
  if (const fs::path target = fs::canonical(path, ignored);
      fs::is_symlink(path, ignored) && !target.empty())
    return RestoreDatabase(backup, target);
  sqlite::FileLock lock;
  const bool replaces = Exists(path);
  if (replaces) RETURN_IF_ERROR(sqlite::OpenError(path, lock.Acquire(path)));
  const std::string old_path = path + ".replaced-" + RandomId().substr(0, 8);
  RETURN_IF_ERROR(Copy(backup, path, [&](const std::string& partial) -> absl::Status {
    // Move the old write-ahead log too, or SQLite would replay it into the new file.
    for (const char* suffix : {"", "-wal", "-shm"}) {
      if (Exists(path + suffix)) RETURN_IF_ERROR(Rename(path + suffix, old_path + suffix));
    }
    return Rename(partial, path);
  }));
  return replaces ? old_path : "";
}

}  // namespace rollcall
