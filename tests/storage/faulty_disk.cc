#include "tests/storage/faulty_disk.h"

#include <filesystem>
#include <fstream>
#include <utility>

#include <sqlite3.h>

#include "tests/support/environment.h"

namespace rollcall::testing {
namespace {

// The real file system's files, each with some of its methods replaced.
struct OpenFile {
  std::string path;
  const sqlite3_io_methods* real = nullptr;
  sqlite3_io_methods methods{};
};

struct Shim {
  FaultyDisk* disk = nullptr;
  sqlite3_vfs* real = nullptr;
  sqlite3_vfs vfs{};
  std::map<sqlite3_file*, OpenFile> files;
};

Shim& TheShim() {
  static Shim shim;
  return shim;
}

const sqlite3_io_methods& Real(sqlite3_file* file) { return *TheShim().files.at(file).real; }

int Read(sqlite3_file* file, void* data, int size, sqlite3_int64 offset) {
  const int fault = TheShim().disk->ResultOf(FaultyDisk::kRead);
  return fault != SQLITE_OK ? fault : Real(file).xRead(file, data, size, offset);
}

int Write(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  const int fault = TheShim().disk->ResultOf(FaultyDisk::kWrite);
  return fault != SQLITE_OK ? fault : Real(file).xWrite(file, data, size, offset);
}

int Sync(sqlite3_file* file, int /*flags*/) {
  const int fault = TheShim().disk->ResultOf(FaultyDisk::kSync);
  if (fault == SQLITE_OK) TheShim().disk->RecordSync(TheShim().files.at(file).path);
  return fault;
}

int Open(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* out_flags) {
  Shim& shim = TheShim();
  const int result = shim.real->xOpen(shim.real, path, file, flags, out_flags);
  if (result != SQLITE_OK || (flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)) == 0) return result;
  OpenFile& open = shim.files[file] = {path, file->pMethods, *file->pMethods};
  open.methods.xRead = Read;
  open.methods.xWrite = Write;
  open.methods.xSync = Sync;
  file->pMethods = &open.methods;
  return result;
}

}  // namespace

FaultyDisk::FaultyDisk() {
  Shim& shim = TheShim() = {.disk = this, .real = sqlite3_vfs_find(nullptr)};
  shim.vfs = *shim.real;
  shim.vfs.zName = kName;
  shim.vfs.xOpen = Open;
  sqlite3_vfs_register(&shim.vfs, /*makeDflt=*/0);
}

FaultyDisk::~FaultyDisk() { sqlite3_vfs_unregister(&TheShim().vfs); }

void FaultyDisk::FailAfter(int operations, Fault fault) {
  fault_ = fault;
  remaining_ = operations;
}

int FaultyDisk::ResultOf(Operation operation) {
  if (!fault_) return SQLITE_OK;
  const Operation failing = fault_ == kReadError ? kRead : (fault_ == kSyncError ? kSync : kWrite);
  const bool affected = operation == failing || (fault_ == kPowerLoss && operation == kSync);
  if (!affected || remaining_-- > 0) return SQLITE_OK;
  return fault_ == kFull ? SQLITE_FULL : SQLITE_IOERR;
}

void FaultyDisk::RecordSync(const std::string& path) { synced_[path] = ReadFile(path); }

void FaultyDisk::Repair() {
  if (std::exchange(fault_, std::nullopt) != kPowerLoss) return;
  for (const auto& [file, open] : TheShim().files) {
    std::ofstream(open.path, std::ios::binary) << synced_[open.path];
    std::filesystem::remove(open.path + "-shm");
  }
}

}  // namespace rollcall::testing
