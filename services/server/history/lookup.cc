#include "services/server/history/lookup.h"

#include <set>

#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall {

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
    ASSIGN_OR_RETURN(std::vector<KnownObject> known,
                     history_reader.store.FindObjects(kind, matcher.target.name()));
    for (KnownObject& object : known) {
      if (access.Allows(object.source, object.record) &&
          matcher.MatchesKind(KindOf(object.record)) &&
          IsWithinTarget(matcher.target, RefTo(object.source, object.record)))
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
  std::erase_if(roots,
                [&matcher](const KnownObject& o) { return !matcher.Matches(o.source, o.record); });
  std::vector<v1::ObjectRef> found;
  found.reserve(roots.size());
  for (const KnownObject& root : roots) found.push_back(RefTo(root.source, root.record));
  RETURN_IF_ERROR(CheckUnambiguous(target, found));
  if (!roots.empty()) return roots;
  return absl::NotFoundError(absl::StrCat("there is no history of ", FullName(matcher.AsRef()),
                                          "; 'rollcall status' lists the pools"));
}

absl::Status CheckIsPool(const v1::Record& record) {
  if (IsPool(record)) return absl::OkStatus();
  return InvalidArgument(ShortName(record),
                         " is not a pool or cluster, and only those have stored verdicts; ask "
                         "about the one that it belongs to, or use 'rollcall history'");
}

bool IsWithinTarget(const v1::Target& target, const v1::ObjectRef& object) {
  const auto matches = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  return MatchesGlob(target.source(), object.source()) &&
         (object.namespace_().empty() || matches(target.namespace_(), object.namespace_())) &&
         matches(target.location(), object.location()) &&
         matches(target.cluster(), object.cluster());
}

}  // namespace rollcall
