#include <absl/algorithm/container.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/past.h"
#include "clients/cli/output/console.h"
#include "clients/cpp/sync_stream.h"
#include "services/collector/grouping_feed.h"
#include "services/collector/kubernetes/kube_feed.h"
#include "services/common/files.h"
#include "services/common/http/server.h"
#include "services/common/shutdown.h"
#include "services/common/status_macros.h"

namespace rollcall::cli {
namespace {

bool IsPaced(const Flags& flags) { return flags.speed > 0 || !flags.begin.empty(); }

// With a speed or a beginning, the recording's times are moved so that it begins then, or now.
absl::StatusOr<std::unique_ptr<FileFeed>> OpenFileFeed(const Flags& flags) {
  ASSIGN_OR_RETURN(std::vector<Document> documents, ReadDocuments(flags.files));
  ASSIGN_OR_RETURN(Recording recording, ReadRecording(documents, BuiltinProviders()));
  ASSIGN_OR_RETURN(const std::optional<absl::Time> begin, TimeOf(flags, "--begin", flags.begin));
  if (const std::optional<absl::Time> start = recording.Start(); start && IsPaced(flags)) {
    const absl::Time first = begin.value_or(RealClock().Now());
    const double speed = flags.speed > 0 ? flags.speed : 1;
    for (Document& document : documents) {
      ShiftTimes(document, [&](absl::Time time) { return first + (time - *start) / speed; });
    }
    ASSIGN_OR_RETURN(recording, ReadRecording(documents, BuiltinProviders()));
  }
  return std::make_unique<FileFeed>(std::move(recording.events));
}

absl::StatusOr<std::unique_ptr<Feed>> OpenLiveFeed(const Flags& flags) {
  if (!flags.gke.empty()) return OpenGkeFeed(flags, absl::Seconds(30));
  ASSIGN_OR_RETURN(WatchScope watch_scope, WatchScopeOf(flags));
  ASSIGN_OR_RETURN(kube::Config config, LoadKubeconfig(flags));
  return NewKubeFeed(std::move(config), std::move(watch_scope), BuiltinProviders(), RealClock());
}

void PlayAsIfLive(FileFeed& feed, Shutdown& shutdown) {
  while (feed.position() < feed.size()) {
    if (shutdown.Await(feed.NextTime().value_or(absl::InfinitePast()) - RealClock().Now())) return;
    feed.Play(feed.NextGroupSize(), RealClock().Now());
  }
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
  std::unique_ptr<Feed> feed;
  FileFeed* files = nullptr;
  if (flags.files.empty()) {
    ASSIGN_OR_RETURN(feed, OpenLiveFeed(flags));
  } else {
    ASSIGN_OR_RETURN(std::unique_ptr<FileFeed> opened, OpenFileFeed(flags));
    files = opened.get();
    feed = std::move(opened);
  }
  if (flags.gke.empty()) feed = WithNodeGroups(std::move(feed), flags.pool_label);

  Shutdown shutdown;
  CollectorOptions options;
  options.hello.set_source(flags.source);
  options.hello.set_recorded(files != nullptr);
  options.hello.set_replace_identity(flags.rebuilt);
  if (files != nullptr) options.max_unsent_bytes = SIZE_MAX;  // They are in memory already.
  Collector collector(std::move(options), std::move(feed), RealClock());
  // Before connecting, so that no confirmation can vouch for a part of what already happened.
  if (files != nullptr) {
    const bool has_times = files->NextTime().has_value();
    const absl::Time now = RealClock().Now();
    files->Play(
        IsPaced(flags) ? std::max(files->NextGroupSize(), files->CountUpTo(now)) : files->size(),
        now);
    if (has_times) collector.MarkAsBacklog();
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<WebServer> probes, ServeProbes(flags.http, collector));

  absl::Status refusal;
  {
    const SyncClient sync_client(collector, {.dial = [&server] { return DialSync(server); },
                                             .on_refusal =
                                                 [&refusal](const absl::Status& status) {
                                                   refusal = status;
                                                   Shutdown::Request();
                                                 }});
    if (files != nullptr) PlayAsIfLive(*files, shutdown);
    shutdown.Await();
  }
  RETURN_IF_ERROR(Annotate("the service refused this collector", refusal));
  return 0;
}

}  // namespace rollcall::cli
