#pragma once

#include <string>
#include <vector>

#include "rollcall/v1/record.pb.h"
#include "tests/support/snapshot.h"

namespace rollcall::bench {

// Makes any number of Cluster API pools from the objects of one recorded upgrade. Names, uids and
// machine timestamps differ between copies. Everything else is as the real controllers wrote it.
class ObjectTemplate {
 public:
  explicit ObjectTemplate(int pool_size);

  int pool_size() const { return pool_size_; }
  // How many different records a machine has, from its creation until it is ready.
  int stages() const { return static_cast<int>(stage_records_.size()); }
  // The mean size of the watch events that those were read from.
  double json_bytes_per_stage() const { return json_bytes_per_stage_; }

  v1::Record Cluster() const;
  // The pool's MachineDeployment and MachineSet, with a finished status.
  std::vector<v1::Record> Pool(int pool) const;
  v1::Record Machine(int pool, int machine, int stage) const;
  v1::Record ReadyMachine(int pool, int machine) const {
    return Machine(pool, machine, stages() - 1);
  }

  // A cluster with one finished pool, as Kubernetes objects.
  testing::Snapshot Objects(const std::string& ns, int pool) const;
  testing::json Node(int pool, int machine) const;

  static std::string PoolName(int pool);

 private:
  std::string Copy(const std::string& text, int pool, int machine) const;

  int pool_size_;
  double json_bytes_per_stage_ = 0;
  std::vector<std::string> uids_;            // Of the deployment, the set and the machine.
  std::map<std::string, std::string> json_;  // By kind.
  std::map<std::string, std::string> records_;
  std::vector<std::string> stage_records_;
};

}  // namespace rollcall::bench
