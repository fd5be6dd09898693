#include "clients/cli/targets.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/verdicts/query.h"

namespace rollcall::cli {
namespace {

using Targets = google::protobuf::RepeatedPtrField<v1::Target>;

// A service or an export may know a kind that is not known here.
absl::StatusOr<std::vector<KindInfo>> ResolveKind(absl::string_view text,
                                                  const Providers& providers) {
  absl::StatusOr<std::vector<KindInfo>> known = providers.ResolveKind(text, "");
  std::vector<KindInfo> assumed = providers.AssumeDeclared(text, "");
  return known.ok() || assumed.empty() ? known : assumed;
}

// Parses KIND/NAME, KIND/NAMESPACE/NAME or KIND/CLUSTER/NAME. `base` has the fields that the flags
// set for every target.
absl::StatusOr<v1::Target> ParsePath(const std::string& word, const v1::Target& base,
                                     const Providers& providers) {
  const std::vector<std::string> parts = absl::StrSplit(word, '/');
  if (parts.size() < 2 || parts.size() > 3 || absl::c_linear_search(parts, "")) {
    return InvalidArgument("'", word,
                           "' is not a target; write KIND/NAME, like machinedeployment/workers");
  }
  ASSIGN_OR_RETURN(const std::vector<KindInfo> kinds, ResolveKind(parts[0], providers));
  v1::Target target = base;
  target.set_kind(parts[0]);
  target.set_name(parts.back());
  if (parts.size() == 3)
    *(kinds[0].namespaced ? target.mutable_namespace_() : target.mutable_cluster()) = parts[1];
  return target;
}

absl::Status ParseTargets(const TargetFlags& flags, const v1::Target& base,
                          const Providers& providers, Targets& targets) {
  const std::vector<std::string>& words = flags.words;
  if (words.empty())
    return InvalidArgument(
        "a target is needed, like machinedeployment/workers or 'machinedeployments --all'");
  const bool several = flags.all || !flags.selector.empty();
  if (absl::StrContains(words[0], '/')) {
    if (several)
      return InvalidArgument(
          "-l and --all take a kind without a name, like 'machinedeployments --all'");
    for (const std::string& word : words) {
      ASSIGN_OR_RETURN(*targets.Add(), ParsePath(word, base, providers));
    }
    return absl::OkStatus();
  }

  for (const absl::string_view kind : absl::StrSplit(words[0], ',')) {
    RETURN_IF_ERROR(ResolveKind(kind, providers).status());
    if (words.size() > 1 && several)
      return InvalidArgument("give either names, or -l or --all, and not both");
    if (words.size() == 1 && !several && !flags.namespaces.all) {
      RETURN_IF_ERROR(providers.ResolveKind(kind, "").status());
      return InvalidArgument("which ", kind, "? Add a name, as in ", kind,
                             "/NAME, or -l SELECTOR, or --all");
    }
    for (size_t i = 1; i < words.size(); ++i) {
      if (absl::StrContains(words[i], '/'))
        return InvalidArgument("write every target as KIND/NAME, or one KIND and then names");
      ASSIGN_OR_RETURN(*targets.Add(),
                       ParsePath(absl::StrCat(kind, "/", words[i]), base, providers));
    }
    if (words.size() > 1) continue;
    v1::Target& target = *targets.Add() = base;
    target.set_kind(std::string(kind));
    target.set_selector(flags.selector);
    target.set_all(flags.selector.empty());
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Requirements::Goal> ParseGoal(const std::string& text) {
  const std::string goal = absl::AsciiStrToLower(text);
  if (goal == "ready") return v1::Requirements::GOAL_READY;
  if (goal == "rolled-out") return v1::Requirements::GOAL_ROLLED_OUT;
  if (goal == "deleted" || goal == "delete") return v1::Requirements::GOAL_DELETED;
  return InvalidArgument("--for takes ready, rolled-out or deleted, not '", text, "'");
}

absl::StatusOr<v1::Requirements> ParseRequirements(const RequirementFlags& flags,
                                                   const Providers& providers) {
  v1::Requirements requirements;
  ASSIGN_OR_RETURN(const auto goal, ParseGoal(flags.goal));
  requirements.set_goal(goal);
  requirements.set_version(flags.version);
  requirements.set_generation(flags.generation);
  requirements.set_uid(flags.uid);
  for (const std::string& annotation : flags.annotations) {
    const size_t equals = annotation.find('=');
    if (equals == 0 || equals == std::string::npos)
      return InvalidArgument("--annotation takes KEY=VALUE, not '", annotation, "'");
    (*requirements.mutable_annotations())[annotation.substr(0, equals)] =
        annotation.substr(equals + 1);
  }
  requirements.set_max_outdated(flags.max_outdated);
  requirements.set_min_ready(flags.min_ready);
  requirements.set_min_sources(flags.min_sources);
  for (const std::string& word : flags.exclude) {
    ASSIGN_OR_RETURN(*requirements.add_exclude(), ParsePath(word, {}, providers));
  }
  requirements.set_role(flags.role);
  requirements.mutable_ignore()->Add(flags.ignore.begin(), flags.ignore.end());
  requirements.mutable_block_on()->Add(flags.block_on.begin(), flags.block_on.end());
  if (!flags.stall_after.empty()) {
    const absl::StatusOr<absl::Duration> stall_after = ParseDuration(flags.stall_after);
    RETURN_IF_ERROR(Annotate("--stall-after", stall_after.status()));
    *requirements.mutable_stall_after() = ToProto(*stall_after);
  }
  requirements.mutable_no_taints()->Add(flags.no_taints.begin(), flags.no_taints.end());
  requirements.mutable_node_labels()->Add(flags.node_labels.begin(), flags.node_labels.end());
  requirements.mutable_node_conditions()->Add(flags.node_conditions.begin(),
                                              flags.node_conditions.end());
  requirements.mutable_daemon_sets()->Add(flags.daemon_sets.begin(), flags.daemon_sets.end());
  requirements.set_workloads(flags.workloads);
  if (!flags.change_within.empty()) {
    const absl::StatusOr<absl::Duration> within = ParseDuration(flags.change_within);
    RETURN_IF_ERROR(Annotate("--change-within", within.status()));
    *requirements.mutable_change_within() = ToProto(*within);
  }
  if (!flags.ready_for.empty()) {
    const absl::StatusOr<absl::Duration> ready_for = ParseDuration(flags.ready_for);
    RETURN_IF_ERROR(Annotate("--ready-for", ready_for.status()));
    *requirements.mutable_ready_for() = ToProto(*ready_for);
  }
  return requirements;
}

}  // namespace

absl::StatusOr<v1::GetVerdictRequest> ParseQuery(const TargetFlags& targets,
                                                 const RequirementFlags& requirements,
                                                 const DataFlags& data,
                                                 const std::string& default_namespace) {
  const Providers& providers = data.kinds.providers();
  v1::Target base;
  base.set_source(data.source());
  base.set_location(targets.location);
  ASSIGN_OR_RETURN(*base.mutable_namespace_(), targets.namespaces.Single());
  v1::GetVerdictRequest request;
  RETURN_IF_ERROR(ParseTargets(targets, base, providers, *request.mutable_targets()));
  for (v1::Target& target : *request.mutable_targets()) {
    ASSIGN_OR_RETURN(const std::vector<KindInfo> kinds, ResolveKind(target.kind(), providers));
    const bool ignores_default = absl::c_any_of(kinds, [](const KindInfo& k) {
      return !k.fixed_namespace.empty() || k.kind() == kFleetCluster;
    });
    if (target.namespace_().empty() && !targets.namespaces.all && !ignores_default)
      target.set_namespace_(default_namespace);
  }
  ASSIGN_OR_RETURN(*request.mutable_requirements(), ParseRequirements(requirements, providers));
  ASSIGN_OR_RETURN(const Query query,
                   Query::Parse(request.targets(), request.requirements(), providers));
  RETURN_IF_ERROR(
      query.CheckKinds([&data](const Matcher& /*matcher*/) { return !data.IsDirect(); }));
  return request;
}

}  // namespace rollcall::cli
