#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"
#include "clients/cli/output/file.h"
#include "services/collector/kubernetes/recorder.h"
#include "services/common/shutdown.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

// A recording that lacks a kind would be judged as if there were none of it.
void WarnAboutMissingKinds(const v1::Coverage& coverage) {
  for (const v1::ScopeCoverage& entry : coverage.scopes()) {
    if (entry.status() == v1::ScopeCoverage::WATCHING || entry.problem().empty()) continue;
    PrintNotice(
        absl::StrCat("the recording has no ", entry.scope().kind(), "s: ", entry.problem()));
  }
}

}  // namespace

absl::StatusOr<int> RunRecord(const Flags& flags) {
  const absl::StatusOr<absl::Duration> duration =
      flags.duration.empty() ? absl::InfiniteDuration() : ParseDuration(flags.duration);
  RETURN_IF_ERROR(Annotate("--duration", duration.status()));
  ASSIGN_OR_RETURN(WatchScope watch_scope, WatchScopeOf(flags));
  ASSIGN_OR_RETURN(kube::Config config, LoadKubeconfig(flags));
  kube::Credentials credentials(std::move(config), RealClock());
  RETURN_IF_ERROR(
      Annotate("cannot read the cluster", kube::Api(credentials).Get("/apis").status()));
  ASSIGN_OR_RETURN(OutputFile output, OutputFile::Create(flags.record_to));

  Shutdown shutdown;
  int64_t lines = 0;
  Recorder recorder(BuiltinProviders(), std::move(watch_scope), RealClock(),
                    [&](const std::string& line) {
                      ++lines;
                      if (!output.Write(line)) Shutdown::Request();
                    });
  {
    const kube::ClusterWatch watch(credentials, recorder, RealClock());
    shutdown.Await(*duration);
    WarnAboutMissingKinds(watch.Coverage());
  }
  RETURN_IF_ERROR(output.Close());
  PrintNotice("recorded " + Pluralize(lines, "event"));
  return 0;
}

}  // namespace rollcall::cli
