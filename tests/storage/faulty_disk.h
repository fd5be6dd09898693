#pragma once

#include <map>
#include <optional>
#include <string>

namespace rollcall::testing {

// A SQLite VFS that delegates to the real one until FailAfter() injects a fault. Only one may exist
// at a time. Not thread-safe.
class FaultyDisk {
 public:
  static constexpr const char* kName = "faulty";
  enum Fault { kFull, kWriteError, kSyncError, kReadError, kPowerLoss };

  FaultyDisk();
  ~FaultyDisk();

  // Lets `operations` more operations of the kind that `fault` affects succeed, and fails the rest.
  void FailAfter(int operations, Fault fault);
  bool HasFailed() const { return fault_ && remaining_ < 0; }
  // Clears the fault. After kPowerLoss it also discards unsynced writes, so all files must be
  // closed.
  void Repair();

  // For the VFS callbacks. ResultOf() returns SQLite's result code for an operation.
  enum Operation { kRead, kWrite, kSync };
  int ResultOf(Operation operation);
  void RecordSync(const std::string& path);

 private:
  std::optional<Fault> fault_;
  int remaining_ = 0;
  std::map<std::string, std::string> synced_;  // What each file would hold after a loss of power.
};

}  // namespace rollcall::testing
