#include "services/engine/verdicts/while_loading.h"

#include <absl/algorithm/container.h>

#include "services/common/text.h"

namespace rollcall {
namespace {

// Any source may turn out to have the Nodes of a cloud's pool, or to be part of a fleet cluster. A
// soak is kept by the stored verdicts, which are not updated until everything is loaded.
bool NeedsEverySource(const Query::Part& part) {
  const KindInfo& kind = part.matcher.kinds[0];
  return part.matcher.target.source().empty() || kind.kind() == kFleetCluster ||
         !kind.in_kubernetes() || kind.shared || !part.exclude.empty() ||
         part.requirements.ready_for > absl::ZeroDuration();
}

}  // namespace

QueryResult LoadingResult(const Query& query) {
  Findings findings;
  findings.Add(codes::kNotListed, "the service has restarted, and is still loading its database");
  return {.verdicts = {MakeVerdict(query.parts[0].matcher.AsRef(), findings)},
          .keys = {keys::Freshness()},
          .awaits_demand = true,
          .has_conditions = query.HasConditions(),
          .change = QueryResult::Change::kUnknown};
}

std::optional<QueryResult> ResultUntilLoaded(const Fleet& fleet, const Query& query) {
  if (!fleet.IsLoading()) return std::nullopt;
  QueryResult result = LoadingResult(query);
  if (absl::c_any_of(query.parts, NeedsEverySource)) return result;
  for (const Query::Part& part : query.parts) {
    const std::string& pattern = part.matcher.target.source();
    if (fleet.unloaded().contains(pattern)) result.needs_loaded.push_back(pattern);
    if (!IsGlob(pattern)) continue;
    for (const auto& [name, state] : fleet.unloaded()) {
      if (MatchesGlob(pattern, name)) result.needs_loaded.push_back(name);
    }
  }
  if (result.needs_loaded.empty()) return std::nullopt;
  return result;
}

}  // namespace rollcall
