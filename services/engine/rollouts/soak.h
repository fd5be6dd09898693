#pragma once

// Answers `ready_for`. Requests differ in their goal, version and ignored reasons, so a pool's
// stored state does not say since when it has been ready. It says when the pool was last in each
// condition that some request might not accept, and a request's soak starts at the latest of those.

#include <optional>
#include <string>
#include <vector>

#include "services/fleet/source.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// One evaluation of a pool without requirements.
struct SoakSample {
  const Findings& ready;       // Under GOAL_READY, with the evidence checked.
  const Findings& rolled_out;  // Under GOAL_ROLLED_OUT. Only its findings are used.
  const v1::Record& subject;   // The object whose generation and annotations count.
  std::vector<const Source*> sources;
};

void UpdateSoak(const SoakSample& sample, absl::Time now, v1::SoakHistory& history);

// Restarts every soak, because a relapse may have been missed.
void InterruptSoak(std::string description, absl::Time now, v1::SoakHistory& history);

// Whether outdated machines remain. No soak runs then, whatever else happens.
bool HasOutdatedMachines(const v1::SoakHistory& history);

// The requirements that the history can be checked against.
struct SoakQuestion {
  bool rolled_out = false;
  std::string version;
  int64_t generation = 0;
  bool has_annotations = false;
  std::vector<const Code*> ignore;
  std::vector<const Code*> block_on;
};

struct SoakAnswer {
  std::optional<absl::Time> since;  // Unset if the requirements are not met now.
  std::string interruption;         // What last kept them from being met, or still does.

  v1::Soak ToProto() const;
};

SoakAnswer AskSoak(const v1::SoakHistory& history, const SoakQuestion& question);

// Whether `history` takes every gap of `sources` into account. It is stored after them.
bool IsSoakCurrent(const v1::SoakHistory& history, const std::vector<const Source*>& sources);

// How much of the pool runs or asks for a version.
struct VersionProgress {
  bool any = false;
  bool any_unknown = false;
  std::string other;  // A version that is not the wanted one; empty if there is none.
  std::optional<absl::Time> reached;  // If all of it does, since when that has been seen.
};
VersionProgress ProgressTowards(const v1::SoakHistory& history, const std::string& version);

}  // namespace rollcall
