#include "clients/cli/commands/history_helpers.h"

#include "clients/cli/targets.h"
#include "services/common/status_macros.h"

namespace rollcall::cli {

absl::StatusOr<v1::Target> ParseSingleTarget(const TargetFlags& targets, const DataFlags& data) {
  if (!targets.words.empty()) {
    ASSIGN_OR_RETURN(const v1::GetVerdictRequest query, ParseQuery(targets, {}, data));
    if (query.targets_size() > 1)
      return InvalidArgument("this command takes one target; a cluster includes all its pools");
    return query.targets(0);
  }
  if (!targets.selector.empty())
    return InvalidArgument("-l needs a kind, like 'machinedeployments -l role=infra'");
  v1::Target target;
  target.set_source(data.source());
  target.set_location(targets.location);
  ASSIGN_OR_RETURN(*target.mutable_namespace_(), targets.namespaces.Single());
  return target;
}

absl::StatusOr<std::unique_ptr<Client>> OpenHistory(const DataFlags& data) {
  if (data.service.Server().empty() && data.files.empty())
    return InvalidArgument(
        "a cluster keeps no history; use --server HOST:PORT, or -f with a recording");
  const NamespaceFlags any_namespace;
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(data, any_namespace));
  if (backend.is_direct())
    return InvalidArgument("a cluster keeps no history; remove ", data.clouds.FlagList(),
                           "--kubeconfig and --context");
  return backend.Open(std::vector<std::string>());
}

}  // namespace rollcall::cli
