#pragma once

#include <map>
#include <optional>
#include <string>

namespace rollcall::testing {

// A file system for SQLite that passes everything to the real one until it is told to fail. Only
// one may exist at a time, and it is for one thread.
class FaultyDisk {
 public:
  static constexpr const char* kName = "faulty";
  enum Fault { kFull, kWriteError, kSyncError, kReadError, kPowerLoss };

  FaultyDisk();
  ~FaultyDisk();

  // Lets `operations` more of the sort that `fault` concerns succeed, and fails all after those.
  void FailAfter(int operations, Fault fault);
  bool HasFailed() const { return fault_ && remaining_ < 0; }
  // After a loss of power, with every file closed, this drops what was never synced.
  void Repair();

  // For the callbacks: SQLite's result code for an operation.
  enum Operation { kRead, kWrite, kSync };
  int Admit(Operation operation);
  void NoteSynced(const std::string& path);

 private:
  std::optional<Fault> fault_;
  int remaining_ = 0;
  std::map<std::string, std::string> synced_;  // What each file would hold after a loss of power.
};

}  // namespace rollcall::testing
