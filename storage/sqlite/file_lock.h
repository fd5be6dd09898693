#pragma once

#include <string>

#include <absl/status/status.h>

namespace rollcall::sqlite {

// Keeps a second service off a file. SQLite's own locks are of another sort, and do not mind it.
// It must outlive the process's connections: closing any descriptor of a file drops their locks.
class FileLock {
 public:
  FileLock() = default;
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  // Creates the file if need be. FAILED_PRECONDITION if a service has it.
  absl::Status Acquire(const std::string& path);

 private:
  int descriptor_ = -1;
};

}  // namespace rollcall::sqlite
