#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rollcall/v1/target.pb.h"
#include "services/engine/verdicts/conditions.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// The validated and parsed requirements for one object. The default adds nothing to the provider's
// rule.
struct Requirements {
  struct Tolerance {
    int amount = 0;
    bool percent = false;
  };

  v1::Requirements::Goal goal = v1::Requirements::GOAL_READY;
  std::string version;
  int64_t generation = 0;
  std::string uid;
  std::map<std::string, std::string> annotations;
  std::optional<Tolerance> max_outdated;
  std::vector<const Code*> ignore;
  std::vector<const Code*> block_on;
  std::optional<absl::Duration> stall_after;
  Conditions conditions;
  std::optional<absl::Duration> change_within;
  absl::Duration ready_for;

  static absl::StatusOr<Requirements> Parse(const v1::Requirements& requirements,
                                            const Providers& providers);

  // Turns the blockers that the caller accepts into warnings.
  void ApplyWaivers(Findings& findings) const;
  // Adds a blocker for each expected version, uid, generation or annotation that is not met.
  void CheckExpectations(const v1::Record& record, Findings& findings) const;
  // Applies `ignore` and `block_on`. Call it last, since they override everything else.
  void ApplyCodeOverrides(Findings& findings) const;

  // Whether `max_outdated` accepts these counts.
  bool Tolerates(const v1::Counts& counts) const;

 private:
  void CheckRelease(const v1::Record& record, Findings& findings) const;
  void CheckVersion(const v1::Record& record, Findings& findings) const;
};

}  // namespace rollcall
