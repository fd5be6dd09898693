#pragma once

#include <memory>
#include <string>

#include "tests/support/process.h"
#include "tests/support/snapshot.h"

namespace rollcall::testing {

// A real `rollcall serve` on loopback, with a database of its own. `flags` and `words` are split at
// spaces.
class TestService {
 public:
  TestService() = default;
  // One replica on this database.
  explicit TestService(std::string url) : database_(std::move(url)) {}

  // Starts or restarts the service, keeping its port. `launcher` is a wrapper command, such as
  // prlimit.
  void Start(const std::string& flags = "", const std::vector<std::string>& launcher = {});
  void Kill() { process_.reset(); }

  // Returns the path of a file that holds the new token.
  std::string NewToken(const std::string& name, const std::string& flags);
  // Starts a collector that plays `objects`, and stays connected.
  std::unique_ptr<Process> Collect(const std::string& source, const Snapshot& objects,
                                   const std::string& flags = "");
  // Runs a command against the service, or against its database.
  Outcome RunClient(const std::string& words) const {
    return Rollcall(words + " --server " + address_);
  }
  Outcome RunOnDatabase(const std::string& words) const {
    return Rollcall(words + " --db " + database());
  }

  const std::string& address() const { return address_; }
  std::string database() const { return database_; }
  const Scratch& files() const { return scratch_; }
  Process& process() { return *process_; }

 private:
  Scratch scratch_;
  std::string database_ = scratch_.Path("rollcall.db");
  std::string address_ = "127.0.0.1:0";
  std::unique_ptr<Process> process_;
  int collectors_ = 0;
};

// A finished Cluster API cluster, whose pool of workers has this name.
Snapshot FinishedPool(const std::string& name = "workers", const std::string& ns = "prod");

}  // namespace rollcall::testing
