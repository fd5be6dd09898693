#pragma once

// A MachineConfig's contents can be secret, so its record holds only a hash of each setting, such
// as one file's contents or one kernel argument. That is enough to tell whether a rendered config
// is out of date.

#include <vector>

#include "openshift/payload.pb.h"
#include "services/common/json.h"

namespace rollcall::openshift {

// Hashes the fields of a MachineConfig that the operator can apply to a Node.
Settings HashSettings(const Json& machine_config);

struct SettingsDifference {
  // The indexes of the sources that have a setting which the rendered config lacks.
  std::vector<size_t> unrendered;
  // The rendered config has a setting that no source has any more.
  bool has_leftovers = false;

  bool empty() const { return unrendered.empty() && !has_leftovers; }
};

// Compares `rendered` with the merge of `sources`, in which a later source overrides an earlier.
SettingsDifference CompareSettings(const std::vector<const Settings*>& sources,
                                   const Settings& rendered);

}  // namespace rollcall::openshift
