#pragma once

#include <string>

#include <absl/status/status.h>

namespace rollcall::sqlite {

// An flock() that keeps a second service from opening a database file. It does not conflict with
// SQLite's own POSIX locks. It must outlive the process's connections, because closing any
// descriptor of a file releases the process's POSIX locks on it.
class FileLock {
 public:
  FileLock() = default;
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  // Creates the file if it is missing. FAILED_PRECONDITION if it is already locked.
  absl::Status Acquire(const std::string& path);

 private:
  int descriptor_ = -1;
};

}  // namespace rollcall::sqlite
