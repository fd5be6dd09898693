#include "services/engine/verdicts/query.h"

#include <set>

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall {
namespace {

constexpr size_t kMaxTargets = 1000;
constexpr size_t kMaxTargetBytes = size_t{64} << 10U;
constexpr size_t kMaxQueryBytes = size_t{4} << 20U;
// After a retry, any further ones count as having been available.
constexpr int kMaxWorkloadsInToken = 1000;
// Each target keeps a copy of what a resume token contains.
constexpr size_t kMaxResumedBytes = size_t{16} << 20U;

bool EmptyOrEqual(const std::string& wanted, const std::string& actual) {
  return wanted.empty() || wanted == actual;
}

bool IsOneOf(const std::vector<KindInfo>& kinds, Kind kind) {
  return absl::c_any_of(kinds, [kind](const KindInfo& info) {
    const bool any_group = info.group.empty() && info.versions.empty();
    return absl::EqualsIgnoreCase(info.name, kind.name) && (any_group || info.group == kind.group);
  });
}

absl::StatusOr<Query::Part> ParsePart(const v1::Target& target, const v1::Requirements& shared,
                                      const Providers& providers) {
  const v1::Requirements& own = target.requirements();
  if (own.has_change_within())
    return InvalidArgument(
        "change_within applies to the whole wait; set it in the request's requirements");
  v1::Requirements merged = shared;
  if (own.has_stall_after()) merged.clear_stall_after();
  if (own.has_ready_for()) merged.clear_ready_for();
  merged.MergeFrom(own);

  Query::Part part{.role = CanonicalRole(merged.role()),
                   .totals = {own.min_ready(), own.min_sources()}};
  v1::Requirements for_one_object = merged;
  for_one_object.clear_min_ready();
  for_one_object.clear_min_sources();
  part.requirements_hash = absl::HashOf(for_one_object.SerializeAsString());
  ASSIGN_OR_RETURN(part.matcher, Matcher::Parse(target, providers));
  ASSIGN_OR_RETURN(part.requirements, Requirements::Parse(merged, providers));
  const v1::Record::Category category = part.matcher.kinds[0].category;
  if (part.requirements.ready_for > absl::ZeroDuration() && category != v1::Record::CATEGORY_POOL &&
      category != v1::Record::CATEGORY_CLUSTER && category != v1::Record::CATEGORY_FLEET_CLUSTER)
    return InvalidArgument("only pools and clusters have the history that ready-for needs, and a ",
                           part.matcher.kinds[0].name,
                           " is neither; ask about its pool, or use stable-for");
  for (const v1::Target& excluded : merged.exclude()) {
    ASSIGN_OR_RETURN(part.exclude.emplace_back(), Matcher::Parse(excluded, providers));
  }
  return part;
}

}  // namespace

absl::StatusOr<Matcher> Matcher::Parse(const v1::Target& target, const Providers& providers) {
  Matcher matcher{.target = target};
  absl::StatusOr<std::vector<KindInfo>> kinds =
      providers.ResolveKind(target.kind(), target.group());
  if (!kinds.ok()) {
    matcher.unknown_kind = kinds.status();
    kinds = providers.AssumeDeclared(target.kind(), target.group());
    if (kinds->empty()) return matcher.unknown_kind;
  }
  for (const KindInfo& kind : *kinds) {
    if (kind.declared == kinds->front().declared) {
      matcher.kinds.push_back(kind);
    } else if (!target.name().empty()) {
      matcher.fallback_kinds.push_back(kind);
    }
  }
  // A collector may have declared a kind of the same name in yet another group.
  const KindInfo& first = matcher.kinds[0];
  if (!target.name().empty() && target.group().empty() && first.in_kubernetes() &&
      first.category == v1::Record::CATEGORY_POOL &&
      absl::EqualsIgnoreCase(absl::StripSuffix(target.kind(), "s"), first.name))
    matcher.fallback_kinds.push_back(
        {.name = first.name, .category = first.category, .declared = true});
  ASSIGN_OR_RETURN(matcher.selector, Selector::Parse(target.selector()));
  const bool several = target.all() || !target.selector().empty();
  if (target.name().empty() != several) {
    return InvalidArgument("the target ", target.kind(),
                           several ? " has a name, so it takes no selector or 'all'"
                                   : " needs a name, a selector or 'all'");
  }
  return matcher;
}

bool Matcher::MatchesKind(Kind kind) const { return IsOneOf(kinds, kind) || IsFallback(kind); }

bool Matcher::IsFallback(Kind kind) const {
  return IsOneOf(fallback_kinds, kind) && !IsOneOf(kinds, kind);
}

bool Matcher::Matches(const std::string& source, const v1::Record& record) const {
  // As with kubectl, the namespace is ignored for cluster-scoped objects.
  return EmptyOrEqual(target.name(), record.name()) &&
         (record.namespace_().empty() || EmptyOrEqual(target.namespace_(), record.namespace_())) &&
         EmptyOrEqual(target.cluster(), record.cluster()) &&
         EmptyOrEqual(target.location(), record.location()) && MatchesKind(KindOf(record)) &&
         MatchesSource(target.source(), source) && LabelsMatch(record, selector);
}

std::string Matcher::CloudClusterName() const {
  if (kinds[0].in_kubernetes()) return "";
  const bool is_cluster = kinds[0].category == v1::Record::CATEGORY_CLUSTER;
  return is_cluster && !target.name().empty() ? target.name() : target.cluster();
}

v1::ObjectRef Matcher::AsRef() const {
  v1::ObjectRef ref;
  ref.set_source(target.source());
  if (kinds.size() == 1) ref.set_group(kinds[0].group);
  ref.set_kind(kinds[0].name);
  ref.set_location(target.location());
  ref.set_cluster(target.cluster());
  if (kinds[0].namespaced) ref.set_namespace_(target.namespace_());
  ref.set_name(target.name());
  return ref;
}

absl::Status CheckUnambiguous(const v1::Target& target, const std::vector<v1::ObjectRef>& found) {
  if (target.name().empty()) return absl::OkStatus();
  std::set<std::string> names;
  std::set<std::string> sources;
  for (const v1::ObjectRef& object : found) {
    names.insert(FullName(object));
    sources.insert(object.source());
  }
  const bool several_sources = IsGlob(target.source()) || absl::StrContains(target.source(), ',');
  if (names.size() <= (several_sources ? sources.size() : 1)) return absl::OkStatus();
  return InvalidArgument(ShortName(target.kind(), target.name()), " matches ", names.size(),
                         " objects: ", JoinNames({names.begin(), names.end()}),
                         "; choose one by source, namespace, location or kind.group");
}

bool Query::Part::Excludes(const std::string& source, const v1::Record& record) const {
  return absl::c_any_of(exclude, [&](const Matcher& m) { return m.Matches(source, record); });
}

absl::StatusOr<Query> Query::Parse(const google::protobuf::RepeatedPtrField<v1::Target>& targets,
                                   const v1::Requirements& requirements, const Providers& providers,
                                   const AccessScope& access) {
  if (targets.empty())
    return InvalidArgument("there is no target; name one, such as machinedeployment/workers");

  Query query{.totals = {requirements.min_ready(), requirements.min_sources()}, .access = access};
  size_t bytes = 0;
  size_t count = 0;
  for (const v1::Target& target : targets) {
    const size_t size = target.ByteSizeLong() + requirements.ByteSizeLong();
    if (size > kMaxTargetBytes)
      return InvalidArgument("a target, with its requirements, is over 64 KiB; shorten it");
    const size_t sources = SplitSourcePatterns(target.source()).size();
    if ((count += sources) > kMaxTargets)
      return InvalidArgument("there are more than ", kMaxTargets, " targets; use a selector");
    bytes += (size - target.source().size()) * sources + target.source().size();
    RETURN_IF_ERROR(access.Check(target.source(), target.namespace_()));
  }
  if (bytes > kMaxQueryBytes)
    return InvalidArgument(
        "the targets, each with its requirements, are over 4 MiB; use a selector");
  ASSIGN_OR_RETURN(query.requirements, Requirements::Parse(requirements, providers));
  std::set<std::string> seen;
  for (v1::Target target : targets) {
    for (std::string& source : SplitSourcePatterns(target.source())) {
      target.set_source(std::move(source));
      if (!seen.insert(target.SerializeAsString()).second) continue;
      ASSIGN_OR_RETURN(query.parts.emplace_back(), ParsePart(target, requirements, providers));
    }
  }
  const auto expects_change = [](const Part& part) {
    const Requirements& each = part.requirements;
    return !each.version.empty() || each.generation > 0 || !each.uid.empty() ||
           !each.annotations.empty();
  };
  if (query.requirements.change_within && absl::c_none_of(query.parts, expects_change))
    return InvalidArgument(
        "change-within needs a change to wait for; add a version, a generation or an annotation");
  return query;
}

absl::Status Query::CheckKinds(const std::function<bool(const Matcher&)>& is_declared) const {
  const auto check = [&is_declared](const Matcher& matcher) {
    return matcher.unknown_kind.ok() || is_declared(matcher) ? absl::OkStatus()
                                                             : matcher.unknown_kind;
  };
  for (const Part& part : parts) {
    RETURN_IF_ERROR(check(part.matcher));
    for (const Matcher& excluded : part.exclude) RETURN_IF_ERROR(check(excluded));
  }
  return absl::OkStatus();
}

bool Query::HasConditions() const {
  return requirements.change_within || absl::c_any_of(parts, [](const Part& part) {
           return !part.requirements.conditions.empty() ||
                  part.requirements.ready_for > absl::ZeroDuration();
         });
}

void Query::RememberWorkloads(const WorkloadBaselineMap& seen) {
  for (Part& part : parts) {
    Conditions& conditions = part.requirements.conditions;
    if (conditions.workloads) conditions.workloads_at_start.insert(seen.begin(), seen.end());
  }
}

std::string Query::ResumeToken() const {
  const auto part =
      absl::c_find_if(parts, [](const Part& p) { return p.requirements.conditions.workloads; });
  if (part == parts.end()) return "";
  v1::WaitStart start;
  int room = kMaxWorkloadsInToken;
  for (const auto& [source, baseline] : part->requirements.conditions.workloads_at_start) {
    auto& unavailable = *((*start.mutable_workloads())[source] = baseline).mutable_unavailable();
    unavailable.Truncate(std::min(room, unavailable.size()));
    room -= unavailable.size();
  }
  return start.SerializeAsString();
}

absl::Status Query::Resume(const std::string& token) {
  v1::WaitStart start;
  if (token.size() * parts.size() > kMaxResumedBytes || !start.ParseFromString(token))
    return InvalidArgument(
        "the resume token is damaged, or too large for so many targets; start a new wait");
  RememberWorkloads({start.workloads().begin(), start.workloads().end()});
  return absl::OkStatus();
}

}  // namespace rollcall
