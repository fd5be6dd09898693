#include "clients/cli/commands/past.h"

#include "clients/cli/targets.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"

namespace rollcall::cli {

absl::StatusOr<std::optional<absl::Time>> TimeOf(const Flags& flags, const char* name,
                                                 const std::string& value) {
  if (value.empty()) return std::nullopt;
  const absl::Time now = RealClock().Now();
  const absl::StatusOr<absl::Time> time =
      ParseTimeOrAge(value, flags.now.empty() ? now : ParseTimeOrAge(flags.now, now).value_or(now));
  RETURN_IF_ERROR(Annotate(name, time.status()));
  return *time;
}

absl::StatusOr<v1::Target> SoleTarget(const Flags& flags) {
  if (!flags.targets.empty()) {
    ASSIGN_OR_RETURN(const v1::GetVerdictRequest question,
                     ParseQuestion(flags, "", BuiltinProviders()));
    if (question.targets_size() > 1)
      return InvalidArgument("this takes one target; a cluster's includes all its pools");
    return question.targets(0);
  }
  if (!flags.selector.empty())
    return InvalidArgument("-l needs a kind, like 'machinedeployments -l role=infra'");
  v1::Target target;
  target.set_source(flags.source);
  target.set_location(flags.location);
  ASSIGN_OR_RETURN(*target.mutable_namespace_(), NamespaceOf(flags));
  return target;
}

absl::StatusOr<std::unique_ptr<Client>> OpenThePast(const Flags& flags) {
  if (flags.server.empty() && flags.files.empty() && Environment("ROLLCALL_SERVER").empty())
    return InvalidArgument(
        "a cluster keeps no history; use --server HOST:PORT, or -f with a recording");
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(flags));
  if (backend.is_direct())
    return InvalidArgument("a cluster keeps no history; drop --gke, --kubeconfig and --context");
  return backend.Open(std::vector<std::string>());
}

}  // namespace rollcall::cli
