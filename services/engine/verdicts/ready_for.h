#pragma once

#include <optional>
#include <vector>

#include "services/engine/verdicts/requirements.h"

namespace rollcall {

// For a pool that meets the other requirements now, adds a blocker unless `history` shows that it
// has for `requirements.ready_for`. Returns its soak, if one is running.
std::optional<v1::Soak> CheckReadyFor(const Requirements& requirements, const View& view,
                                      const v1::Record& pool, const v1::SoakHistory& history,
                                      Findings& findings);

// If only soaks keep several targets from being READY, says when the last of them ends.
void ReportLastSoak(const std::vector<v1::Verdict>& verdicts, Findings& overall);

// The sources that have been read through `view`.
std::vector<const Source*> SourcesOf(const View& view);

}  // namespace rollcall
