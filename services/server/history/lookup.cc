#include "services/server/history/lookup.h"

#include <set>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/engine/clusters/members.h"

namespace rollcall {
namespace {

// Where the target names a member of a fleet cluster, the result names that cluster itself.
v1::Target TargetFor(v1::Target target, const std::string& source, const v1::Record& record,
                     const AccessScope& access) {
  if (!IsFleetCluster(record)) return target;
  const v1::FleetClusterPayload payload = PayloadOf(record);
  if (HasName(payload, target.name(), access)) target.set_name(record.name());
  if (IsSeenThrough(payload, target.source(), access)) target.set_source(source);
  return target;
}

// Drops the record that a source had until it was merged into another of the clusters.
void DropMergedClusters(std::vector<KnownObject>& objects) {
  std::set<std::string> merged;
  for (const KnownObject& object : objects) {
    if (!IsFleetCluster(object.record)) continue;
    const v1::FleetClusterPayload payload = PayloadOf(object.record);
    if (payload.members(0).uid().empty()) continue;
    for (const ClusterMember& member : payload.members()) {
      if (member.uid().empty()) merged.insert(member.source());
    }
  }
  std::erase_if(objects, [&merged](const KnownObject& object) {
    return merged.contains(object.source) && IsFleetCluster(object.record) &&
           PayloadOf(object.record).members(0).uid().empty();
  });
}

}  // namespace

bool Matches(const Matcher& matcher, const std::string& source, const v1::Record& record,
             const AccessScope& access) {
  if (!IsFleetCluster(record)) return matcher.Matches(source, record);
  Matcher for_cluster = matcher;
  for_cluster.target = TargetFor(matcher.target, source, record, access);
  return for_cluster.Matches(source, record);
}

absl::Status CheckKindExists(const HistoryReader& history_reader, const Matcher& matcher) {
  for (const KindInfo& kind : matcher.unknown_kind.ok() ? std::vector<KindInfo>() : matcher.kinds) {
    ASSIGN_OR_RETURN(const std::vector<KnownObject> known,
                     history_reader.store.FindObjects(kind.name, ""));
    if (!known.empty()) return absl::OkStatus();
  }
  return matcher.unknown_kind;
}

absl::StatusOr<std::vector<KnownObject>> FindCandidates(const HistoryReader& history_reader,
                                                        const Matcher& matcher,
                                                        const AccessScope& access) {
  RETURN_IF_ERROR(access.Check(matcher.target.source(), matcher.target.namespace_()));
  RETURN_IF_ERROR(CheckKindExists(history_reader, matcher));
  std::set<std::string> kinds;
  for (const KindInfo& kind : matcher.kinds) kinds.insert(kind.name);
  std::vector<KnownObject> candidates;
  for (const std::string& kind : kinds) {
    // A fleet cluster also has the names of its members.
    const std::string name = kind == kFleetCluster.name ? "" : matcher.target.name();
    ASSIGN_OR_RETURN(std::vector<KnownObject> known, history_reader.store.FindObjects(kind, name));
    for (KnownObject& object : known) {
      const v1::Target target = TargetFor(matcher.target, object.source, object.record, access);
      if (access.Allows(object.source, object.record) &&
          matcher.MatchesKind(KindOf(object.record)) &&
          (target.name().empty() || !name.empty() || target.name() == object.record.name()) &&
          IsWithinTarget(target, RefTo(object.source, object.record)))
        candidates.push_back(std::move(object));
    }
  }
  const auto is_fallback = [&matcher](const KnownObject& o) {
    return matcher.IsFallback(KindOf(o.record));
  };
  if (!absl::c_all_of(candidates, is_fallback)) std::erase_if(candidates, is_fallback);
  return candidates;
}

absl::StatusOr<std::vector<KnownObject>> FindRoots(const HistoryReader& history_reader,
                                                   const v1::Target& target,
                                                   const AccessScope& access) {
  ASSIGN_OR_RETURN(const Matcher matcher, Matcher::Parse(target, history_reader.providers));
  ASSIGN_OR_RETURN(std::vector<KnownObject> roots, FindCandidates(history_reader, matcher, access));
  std::erase_if(
      roots, [&](const KnownObject& o) { return !Matches(matcher, o.source, o.record, access); });
  DropMergedClusters(roots);
  std::vector<v1::ObjectRef> found;
  found.reserve(roots.size());
  for (const KnownObject& root : roots) found.push_back(RefTo(root.source, root.record));
  RETURN_IF_ERROR(CheckUnambiguous(target, found));
  if (!roots.empty()) return roots;
  return absl::NotFoundError(absl::StrCat("there is no history of ", FullName(matcher.AsRef()),
                                          "; 'rollcall status' lists the pools"));
}

absl::Status CheckIsPool(const v1::Record& record) {
  if (HasStoredVerdict(record)) return absl::OkStatus();
  return InvalidArgument(ShortName(record),
                         " is not a pool or cluster, and only those have stored verdicts; ask "
                         "about the one that it belongs to, or use 'rollcall history'");
}

bool IsWithinTarget(const v1::Target& target, const v1::ObjectRef& object) {
  const auto matches = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  return MatchesSource(target.source(), object.source()) &&
         (object.namespace_().empty() || matches(target.namespace_(), object.namespace_())) &&
         matches(target.location(), object.location()) &&
         matches(target.cluster(), object.cluster());
}

}  // namespace rollcall
