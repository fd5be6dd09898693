#include <absl/algorithm/container.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/past.h"
#include "clients/cli/output/console.h"
#include "clients/cpp/sync_stream.h"
#include "services/collector/files/player.h"
#include "services/collector/grouping_feed.h"
#include "services/collector/kubernetes/kube_feed.h"
#include "services/common/files.h"
#include "services/common/http/server.h"
#include "services/common/shutdown.h"
#include "services/common/status_macros.h"

namespace rollcall::cli {
namespace {

absl::StatusOr<std::unique_ptr<Feed>> OpenLiveFeed(const Flags& flags) {
  if (!flags.gke.empty()) return OpenGkeFeed(flags, absl::Seconds(30));
  ASSIGN_OR_RETURN(WatchScope watch_scope, WatchScopeOf(flags));
  ASSIGN_OR_RETURN(kube::Config config, LoadKubeconfig(flags));
  return NewKubeFeed(std::move(config), std::move(watch_scope), BuiltinProviders(), RealClock());
}

// Anyone may probe, so a reply gives no names. Null if there is no address.
absl::StatusOr<std::unique_ptr<WebServer>> ServeProbes(const std::string& http,
                                                       Collector& collector) {
  if (http.empty()) return nullptr;
  const auto readiness = [&collector] {
    if (IsListing(collector.feed().Coverage()))
      return absl::UnavailableError("its source has not been listed");
    return collector.IsConnected() ? absl::OkStatus()
                                   : absl::UnavailableError("it is not connected to the service");
  };
  ASSIGN_OR_RETURN(const Address address, Address::Parse(http));
  ASSIGN_OR_RETURN(
      std::unique_ptr<WebServer> server,
      WebServer::Start(address, {}, [readiness](const WebRequest& request) {
        return AnswerProbe(request, readiness).value_or(WebReply{404, "there is no such page\n"});
      }));
  Print("probes at " + server->url() + "\n");
  return server;
}

absl::Status CheckFlags(const Flags& flags) {
  const bool names_cluster =
      !flags.kubeconfig.empty() || !flags.context.empty() || !flags.namespaces.empty();
  if (absl::c_count(std::array{!flags.files.empty(), !flags.gke.empty(), names_cluster}, true) >
      1) {
    return InvalidArgument(
        "a collector has one source: -f, --gke, or a cluster with --kubeconfig, --context and -n");
  }
  if (flags.speed != 0 && (flags.files.empty() || !(flags.speed > 0)))
    return InvalidArgument("--speed takes a number above 0, and needs -f");
  if (!flags.begin.empty() && flags.files.empty()) return InvalidArgument("--begin needs -f");
  return CheckSourceName(flags.source);
}

}  // namespace

absl::StatusOr<int> RunCollect(const Flags& flags) {
  RETURN_IF_ERROR(CheckFlags(flags));
  const std::string named = flags.server.empty() ? Environment("ROLLCALL_SERVER") : flags.server;
  ASSIGN_OR_RETURN(Endpoint server,
                   Endpoint::From(ClientOptionsOf(flags, named.empty() ? Flags().listen : named)));
  PlaySchedule schedule;
  if (flags.speed > 0) schedule.speed = flags.speed;
  ASSIGN_OR_RETURN(schedule.begin, TimeOf(flags, "--begin", flags.begin));
  std::unique_ptr<Feed> feed;
  FileFeed* files = nullptr;
  if (flags.files.empty()) {
    ASSIGN_OR_RETURN(feed, OpenLiveFeed(flags));
  } else {
    ASSIGN_OR_RETURN(std::unique_ptr<FileFeed> opened,
                     OpenFileFeed(flags.files, schedule, BuiltinProviders(), RealClock().Now()));
    files = opened.get();
    feed = std::move(opened);
  }
  if (flags.gke.empty()) feed = WithNodeGroups(std::move(feed), flags.pool_label);

  Shutdown shutdown;
  CollectorOptions options =
      files != nullptr ? FileCollectorOptions(flags.source) : CollectorOptions();
  options.hello.set_source(flags.source);
  options.hello.set_replace_identity(flags.rebuilt);
  Collector collector(std::move(options), std::move(feed), RealClock());
  if (files != nullptr) PlayBacklog(*files, schedule, collector, RealClock().Now());
  ASSIGN_OR_RETURN(const std::unique_ptr<WebServer> probes, ServeProbes(flags.http, collector));

  absl::Status refusal;
  {
    const SyncClient sync_client(collector, {.dial = [&server] { return DialSync(server); },
                                             .on_refusal =
                                                 [&refusal](const absl::Status& status) {
                                                   refusal = status;
                                                   Shutdown::Request();
                                                 }});
    if (files != nullptr) PlayRemainder(*files, RealClock(), shutdown);
    shutdown.Await();
  }
  RETURN_IF_ERROR(Annotate("the service refused this collector", refusal));
  return 0;
}

}  // namespace rollcall::cli
