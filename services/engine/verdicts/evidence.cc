#include "services/engine/verdicts/evidence.h"

#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/engine/verdicts/view_access.h"
#include "services/fleet/fleet.h"

namespace rollcall {
namespace {

bool HasUnsupportedVersion(const v1::Record& record, const Providers& providers) {
  if (record.problem_kind() != v1::Record::PROBLEM_KIND_UNSPECIFIED)
    return record.problem_kind() == v1::Record::PROBLEM_KIND_UNSUPPORTED_VERSION;
  // Records from release 0.1.0 have no problem kind.
  const std::optional<KindInfo> kind = providers.Describe(KindOf(record));
  return kind && !kind->CanRead(record.version());
}

void ReportUnreadable(const v1::Record& record, const Providers& providers, Findings& findings) {
  if (record.problem().empty()) {
    findings
        .Add(codes::kUnsupportedVersion,
             "the collector writes records that this service cannot read")
        .About(record)
        .Hint("upgrade the service");
  } else if (HasUnsupportedVersion(record, providers)) {
    findings.Add(codes::kUnsupportedVersion, record.problem())
        .About(record)
        .Hint("get the objects in one of those versions");
  } else {
    const bool in_kubernetes =
        providers.Describe(KindOf(record)).value_or(KindInfo()).in_kubernetes();
    findings
        .Add(codes::kObjectUnreadable,
             absl::StrCat(
                 ShortName(record),
                 record.declared() ? " cannot be read: " : " is malformed: ", record.problem()))
        .About(record)
        .Hint(in_kubernetes ? KubectlCommand("get", record) + " -o yaml"
                            : "compare it with what the cloud's command line prints");
  }
}

std::string ResourceOf(const Scope& scope, const Providers& providers) {
  const std::optional<KindInfo> info = providers.Describe({scope.group, scope.kind});
  if (info && !info->derived_from.empty()) return info->derived_from;
  return absl::StrCat(info ? info->plural : scope.kind, scope.group.empty() ? "" : ".",
                      scope.group);
}

}  // namespace

Finding& ExplainNoContact(const Source& source, const char* otherwise, Finding& finding) {
  if (const std::string& problem = source.fleet().store_problem(); !problem.empty())
    return finding.Quote("the service cannot write to its database: " + problem)
        .Hint("check the service's disk and its log");
  if (!source.state().refusal().empty())
    return finding.Quote(source.state().refusal()).Hint("see the collector's log");
  return finding.Hint(otherwise);
}

Freshness CheckScope(const Source& source, const Scope& scope, const Providers& providers,
                     absl::Time now, Findings& findings) {
  Freshness freshness = source.FreshnessOf({scope.group, scope.kind}, scope.ns, now);
  const std::string of_source = absl::StrCat("source ", source.name());
  const auto resource = [&] { return ResourceOf(scope, providers); };
  const std::string in_namespace = scope.ns.empty() ? "" : " in namespace " + scope.ns;
  switch (freshness.status) {
    case Freshness::kCurrent:
    case Freshness::kNotInstalled:
    case Freshness::kNotInFile:
      break;
    case Freshness::kSilent:
      ExplainNoContact(
          source, "check that its collector is running and can reach the service",
          findings.Add(codes::kSourceSilent, of_source + " is silent").Since(freshness.as_of));
      break;
    case Freshness::kUnreachable:
      findings.Add(codes::kSourceUnreachable, of_source + " cannot be read")
          .Quote(freshness.problem)
          .Hint("check the API's address, the network and the credentials");
      break;
    case Freshness::kStale:
      findings.Add(codes::kEvidenceStale, "the view of " + of_source + " is out of date")
          .Since(freshness.as_of)
          .Quote(freshness.problem)
          .Hint("check that the collector can reach the API");
      break;
    case Freshness::kListing:
      findings.Add(codes::kNotListed, of_source + " has not been listed yet");
      break;
    case Freshness::kForbidden:
      if (const auto info = providers.Describe({scope.group, scope.kind});
          info && !info->in_kubernetes()) {
        findings.Add(codes::kForbidden, "no permission to list " + info->plural)
            .Quote(freshness.problem)
            .Hint("grant the permission that the message names");
        break;
      }
      findings
          .Add(codes::kForbidden, absl::StrCat("no permission to list ", resource(), in_namespace))
          .Quote(freshness.problem)
          .Hint(absl::StrCat("grant get, list and watch on ", resource(),
                             source.HasLost({scope.group, scope.kind}, scope.ns, now)
                                 ? " again, or restart the collector with --without " + resource()
                                 : ", or use -n for a namespace where that is allowed"));
      break;
    case Freshness::kUnsupported:
      findings.Add(codes::kUnsupportedVersion, freshness.problem)
          .Hint("upgrade the provider, or Rollcall if the provider's API version is newer");
      break;
    case Freshness::kNotWatched:
      findings
          .Add(codes::kNotWatched,
               absl::StrCat(of_source, " does not watch ", resource(), in_namespace))
          .Hint("rollcall sources  # shows what each collector watches");
      break;
  }
  return freshness;
}

void CheckLocation(const Source& source, const Scope& scope, const std::string& location,
                   Findings& findings) {
  if (!location.empty() && !source.WatchesLocation({scope.group, scope.kind}, scope.ns, location)) {
    findings
        .Add(codes::kNotWatched,
             absl::StrCat("source ", source.name(), " does not watch ", location))
        .Hint("rollcall sources  # shows what each collector watches");
  }
  for (const std::string& zone : source.state().coverage().missing_locations()) {
    if (!location.empty() && !IsZoneOf(zone, location)) continue;
    findings.Add(
        codes::kLocationUnreachable,
        absl::StrCat(zone, " did not answer, so its objects may be missing or out of date"));
  }
}

void CheckUnread(const Source& source, const Scope& scope, const std::string& pool,
                 Findings& findings) {
  std::map<bool, std::vector<const v1::Unread*>> by_forbidden;
  for (const v1::ScopeCoverage& entry : source.state().coverage().scopes()) {
    if (!Overlaps(entry.scope(), {scope.group, scope.kind}, scope.ns)) continue;
    for (const v1::Unread& unread : entry.scope().unread()) {
      if ((scope.cluster.empty() || scope.cluster == unread.cluster()) &&
          (pool.empty() || unread.pool().empty() || pool == unread.pool()))
        by_forbidden[unread.forbidden()].push_back(&unread);
    }
  }
  for (const auto& [forbidden, all] : by_forbidden) {
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const v1::Unread* unread : all)
      names.push_back(unread->cluster() + (unread->pool().empty() ? "" : "/") + unread->pool());
    Finding& finding =
        findings.Add(forbidden ? codes::kForbidden : codes::kSourceUnreachable,
                     absl::StrCat(forbidden ? "no permission to" : "the cloud's API did not",
                                  " describe ", JoinNames(names)));
    finding.Hint(forbidden ? "grant the permission that the message names"
                           : "check the cloud's status, the network and the credentials");
    for (const v1::Unread* unread : all) finding.Quote(unread->problem());
  }
}

void CheckCloudEvidence(const Source& source, const v1::Record& record, Findings& findings) {
  if (record.location().empty()) return;
  const Scope scope{record.group(), record.kind(), record.namespace_(), record.cluster()};
  const bool is_pool = record.category() == v1::Record::CATEGORY_POOL;
  CheckLocation(source, scope, record.location(), findings);
  CheckUnread(source, scope, is_pool ? record.name() : "", findings);
}

void WarnIfRecorded(const Source& source, Findings& findings) {
  if (!replay::IsReplayedToService(source.state())) return;
  findings.Add(codes::kEvidenceRecorded,
               "this data is replayed from a file, not read from a cluster");
}

void WarnIfFromOlderCollector(const v1::Record& record, const Providers& providers,
                              Findings& findings) {
  const std::optional<KindInfo> kind = providers.Describe(KindOf(record));
  if (!kind || record.reader_version() >= kind->reader_version || !record.problem().empty()) return;
  findings
      .Add(codes::kEvidenceLimited,
           absl::StrCat("an older collector read this, so these were not checked: ",
                        kind->unread_by_older_collectors))
      .Hint("upgrade the collector");
}

absl::Time CheckEvidence(const View& view, const Providers& providers, Findings& findings) {
  Findings problems;
  absl::Time as_of = view.now();
  bool missing = !ViewAccess::ReadsOf(view).unreadable.empty();
  for (const Scope& scope : ViewAccess::ReadsOf(view).scopes) {
    const size_t before = problems.all.size();
    const Freshness freshness =
        CheckScope(ViewAccess::SourceOf(view), scope, providers, view.now(), problems);
    as_of = std::min(as_of, freshness.as_of);
    missing |= problems.all.size() > before && freshness.status != Freshness::kSilent &&
               freshness.status != Freshness::kStale;
  }
  for (const Object* object : ViewAccess::ReadsOf(view).unreadable)
    ReportUnreadable(object->record(), providers, problems);
  for (const Scope& scope : ViewAccess::ReadsOf(view).lost_optional) {
    if (ViewAccess::ReadsOf(view).scopes.contains(scope)) continue;
    problems.Add(codes::kEvidenceLimited,
                 absl::StrCat("the permission to list ", ResourceOf(scope, providers),
                              " was lost, so they were not checked"));
  }
  for (const View& linked : ViewAccess::LinkedViewsOf(view))
    as_of = std::min(as_of, CheckEvidence(linked, providers, findings));
  if (missing) {
    std::erase_if(findings.all,
                  [](const Finding& f) { return &f.code() != &codes::kUnsupportedVersion; });
  }
  findings.Merge(std::move(problems));
  return as_of;
}

}  // namespace rollcall
