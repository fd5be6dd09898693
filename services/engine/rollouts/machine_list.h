#pragma once

// A pool's machines go into the log as they were judged, so that a later change of the rules does
// not rewrite the past. The log has the changes, and now and then the whole list.

#include <map>
#include <optional>
#include <vector>

#include "services/providers/common/findings.h"

namespace rollcall {

v1::Machine ToMachine(const MachineFinding& found);

// The writing side, for one pool. It keeps 16 bytes a machine, and need not survive a restart.
class MachineListWriter {
 public:
  // What the log needs to hear, if anything. Updates `memory`, which must be stored with it.
  std::optional<MachineListDelta> Update(const std::vector<MachineFinding>& machines,
                                         PoolState& memory);

 private:
  struct Print {
    uint64_t uid = 0;
    uint32_t details = 0;
    uint32_t standing = 0;
  };

  std::vector<Print> prints_;  // By uid.
  uint64_t digest_ = 0;
};

// The reading side: the machines by the StableHash() of their uids.
using MachineMap = std::map<uint64_t, v1::Machine>;

// Returns the keys that have come, changed or gone, and perhaps others.
std::vector<uint64_t> ApplyMachineListDelta(const MachineListDelta& machine_list,
                                            MachineMap& machine_map);

}  // namespace rollcall
