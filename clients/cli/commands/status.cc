#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/listing.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/targets.h"

namespace rollcall::cli {
namespace {

absl::StatusOr<int> ListEveryPool(const Flags& flags) {
  if (flags.goal != "ready" || !flags.version.empty() || flags.generation != 0 ||
      !flags.uid.empty() || !flags.annotations.empty() || !flags.max_outdated.empty() ||
      flags.min_ready != 0 || flags.min_sources != 0 || !flags.exclude.empty() ||
      !flags.ignore.empty() || !flags.block_on.empty() || !flags.stall_after.empty()) {
    return Invalid("requirements need a target, like 'machinedeployments --all'");
  }
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(flags));
  v1::ListPoolsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_filter(), FilterOf(flags));
  const std::string ns = flags.namespaces.empty() && !flags.all_namespaces
                             ? backend.default_namespace()
                             : request.filter().namespace_();
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open({ns}));
  ASSIGN_OR_RETURN(const v1::ListPoolsResponse pools,
                   AllPages(*client, &Client::ListPools, request));
  ASSIGN_OR_RETURN(const bool blind, ComplainOfBlindSpots(*client, flags, /*needs_source=*/false));

  if (flags.json()) {
    PrintJson(pools);
  } else if (!pools.pools().empty()) {
    Print(PoolTable(pools, Style::OfStandardOutput()));
  }
  if (!pools.pools().empty()) return 0;
  if (blind) return kExitCannotTell;
  const std::string& others = backend.other_contents();
  Complain(absl::StrCat("there are no pools", ns.empty() ? "" : " in namespace ", ns,
                        ns.empty() ? "" : "; -A looks in all",
                        others.empty() ? "" : "; the input has ", others));
  return 0;
}

}  // namespace

absl::StatusOr<int> RunStatus(const Flags& flags) {
  if (flags.targets.empty()) return ListEveryPool(flags);
  RETURN_IF_ERROR(ParseQuestion(flags, "", BuiltinProviders()).status());
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(flags));
  ASSIGN_OR_RETURN(const v1::GetVerdictRequest question,
                   ParseQuestion(flags, backend.default_namespace(), BuiltinProviders()));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open(question));
  ASSIGN_OR_RETURN(const v1::GetVerdictResponse response, client->GetVerdict(question));
  Print(flags.json() ? ToJson(response) + "\n" : Report(response, Style::OfStandardOutput()));
  return ExitCodeOf(response.state());
}

}  // namespace rollcall::cli
