#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/listing.h"
#include "clients/cli/commands/past.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/targets.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

absl::StatusOr<int> Show(const v1::GetVerdictResponse& response, const Flags& flags) {
  Print(flags.json() ? ToJson(response) + "\n" : Report(response, Style::OfStandardOutput()));
  return ExitCodeOf(response.state());
}

absl::StatusOr<int> ShowThePast(const Flags& flags, absl::Time at) {
  ASSIGN_OR_RETURN(v1::GetVerdictRequest question, ParseQuestion(flags, "", BuiltinProviders()));
  *question.mutable_at() = ToProto(at);
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenThePast(flags));
  ASSIGN_OR_RETURN(const v1::GetVerdictResponse response, client->GetVerdict(question));
  if (!flags.json()) Print(absl::StrCat("as it stood at ", FormatUtc(at), ":\n"));
  return Show(response, flags);
}

absl::StatusOr<int> ListPastPools(const Flags& flags, absl::Time at) {
  v1::ListPoolsRequest request;
  *request.mutable_at() = ToProto(at);
  ASSIGN_OR_RETURN(*request.mutable_filter(), FilterOf(flags));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenThePast(flags));
  ASSIGN_OR_RETURN(const v1::ListPoolsResponse pools,
                   AllPages(*client, &Client::ListPools, request));
  if (flags.json()) PrintJson(pools);
  if (pools.pools().empty()) PrintNotice("no pool had been seen by " + FormatUtc(at));
  if (!pools.pools().empty() && !flags.json()) Print(PoolTable(pools, Style::OfStandardOutput()));
  return 0;
}

absl::StatusOr<int> ListEveryPool(const Flags& flags, std::optional<absl::Time> at) {
  if (flags.goal != "ready" || !flags.version.empty() || flags.generation != 0 ||
      !flags.uid.empty() || !flags.annotations.empty() || !flags.max_outdated.empty() ||
      flags.min_ready != 0 || flags.min_sources != 0 || !flags.exclude.empty() ||
      !flags.ignore.empty() || !flags.block_on.empty() || !flags.stall_after.empty()) {
    return InvalidArgument("requirements need a target, like 'machinedeployments --all'");
  }
  if (at) return ListPastPools(flags, *at);
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(flags));
  v1::ListPoolsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_filter(), FilterOf(flags));
  const std::string ns = flags.namespaces.empty() && !flags.all_namespaces
                             ? backend.default_namespace()
                             : request.filter().namespace_();
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open({ns}));
  ASSIGN_OR_RETURN(const v1::ListPoolsResponse pools,
                   AllPages(*client, &Client::ListPools, request));
  ASSIGN_OR_RETURN(const bool blind,
                   WarnAboutMissingCoverage(*client, flags, /*needs_source=*/false));

  if (flags.json()) {
    PrintJson(pools);
  } else if (!pools.pools().empty()) {
    Print(PoolTable(pools, Style::OfStandardOutput()));
  }
  if (!pools.pools().empty()) return 0;
  if (blind) return kExitCannotTell;
  const std::string& others = backend.other_contents();
  PrintNotice(absl::StrCat("there are no pools", ns.empty() ? "" : " in namespace ", ns,
                           ns.empty() ? "" : "; -A looks in all",
                           others.empty() ? "" : "; the input has ", others));
  return 0;
}

}  // namespace

absl::StatusOr<int> RunStatus(const Flags& flags) {
  ASSIGN_OR_RETURN(const std::optional<absl::Time> at, TimeOf(flags, "--at", flags.at));
  if (flags.targets.empty()) return ListEveryPool(flags, at);
  if (at) return ShowThePast(flags, *at);
  RETURN_IF_ERROR(ParseQuestion(flags, "", BuiltinProviders()).status());
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(flags));
  ASSIGN_OR_RETURN(const v1::GetVerdictRequest question,
                   ParseQuestion(flags, backend.default_namespace(), BuiltinProviders()));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open(question));
  ASSIGN_OR_RETURN(const v1::GetVerdictResponse response, client->GetVerdict(question));
  return Show(response, flags);
}

}  // namespace rollcall::cli
