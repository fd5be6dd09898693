#pragma once

// A pool's machine list is logged as it was evaluated, so that later changes to the rules do not
// alter history. The log stores deltas, with an occasional full snapshot.

#include <map>
#include <optional>
#include <vector>

#include "services/providers/common/findings.h"

namespace rollcall {

v1::Machine ToMachine(const MachineFinding& found);

// Computes the machine list deltas of one pool. It keeps 16 bytes per machine, and need not survive
// a restart.
class MachineListWriter {
 public:
  // Returns the delta to log, or nullopt if nothing changed. Updates `pool_state`, which must be
  // committed with the delta.
  std::optional<MachineListDelta> Update(const std::vector<MachineFinding>& machines,
                                         PoolState& pool_state);

 private:
  // Hashes of one machine's fields.
  struct MachineFingerprint {
    uint64_t uid = 0;
    uint32_t details = 0;
    uint32_t status = 0;
  };

  std::vector<MachineFingerprint> fingerprints_;  // Sorted by uid.
  uint64_t digest_ = 0;
};

// A machine list rebuilt from the log, keyed by the StableHash() of each uid.
using MachineMap = std::map<uint64_t, v1::Machine>;

// Returns the keys of the machines that were added, changed or removed, and possibly others.
std::vector<uint64_t> ApplyMachineListDelta(const MachineListDelta& delta, MachineMap& machine_map);

}  // namespace rollcall
