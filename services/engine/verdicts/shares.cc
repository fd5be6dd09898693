#include "services/engine/verdicts/shares.h"

#include <map>

namespace rollcall {

std::vector<v1::Share> SharesOf(const Findings& findings) {
  if (findings.capacity.shares) return *findings.capacity.shares;
  const absl::string_view only_zone =
      findings.capacity.zones.size() == 1 ? absl::string_view(findings.capacity.zones[0]) : "";
  std::map<absl::string_view, v1::Share> by_zone;
  for (const std::string& zone : findings.capacity.zones) by_zone[zone];

  int unplaced = findings.counts.desired();
  int unlisted = findings.counts.ready();
  // During a surge, up-to-date machines count towards the desired number first.
  for (const bool up_to_date : {true, false}) {
    for (const MachineFinding& machine : findings.machines) {
      if (machine.up_to_date != up_to_date || machine.IsLeaving()) continue;
      v1::Share& share = by_zone[machine.zone.empty() ? only_zone : machine.zone];
      if (machine.stage == v1::Machine::READY) {
        share.set_ready(share.ready() + 1);
        --unlisted;
      }
      if (only_zone.empty() && unplaced > 0) {
        share.set_desired(share.desired() + 1);
        --unplaced;
      }
    }
  }
  if (unplaced > 0 || unlisted > 0 || by_zone.empty()) {
    v1::Share& remainder = by_zone[only_zone];
    remainder.set_desired(remainder.desired() + unplaced);
    remainder.set_ready(remainder.ready() + std::max(0, unlisted));
  }

  std::vector<v1::Share> shares;
  for (auto& [zone, share] : by_zone) {
    share.set_zone(std::string(zone));
    shares.push_back(std::move(share));
  }
  return shares;
}

}  // namespace rollcall
