#include "services/collector/run.h"

#include "services/collector/grouping_feed.h"
#include "services/collector/kubernetes/kube_feed.h"
#include "services/collector/polling/polling_feed.h"
#include "services/common/http/server.h"
#include "services/common/status_macros.h"

namespace rollcall {
namespace {

// Probes need no credentials, so their replies name nothing.
absl::StatusOr<std::unique_ptr<WebServer>> ServeProbes(const Address& address,
                                                       Collector& collector) {
  const auto readiness = [&collector] {
    if (IsListing(collector.feed().Coverage()))
      return absl::UnavailableError("its source has not been listed");
    return collector.IsConnected() ? absl::OkStatus()
                                   : absl::UnavailableError("it is not connected to the service");
  };
  return WebServer::Start(address, {}, [readiness](const WebRequest& request) {
    return AnswerProbe(request, readiness).value_or(WebReply{404, "there is no such page\n"});
  });
}

// Keeps `collector` connected while `work` runs, and then until shutdown.
absl::Status StayConnected(
    Collector& collector, const CollectorConfig& config, Shutdown& shutdown,
    const std::function<void()>& work = [] {}) {
  std::unique_ptr<WebServer> probes;
  if (config.probes) {
    ASSIGN_OR_RETURN(probes, ServeProbes(*config.probes, collector));
    config.on_probes_listening(probes->url());
  }
  absl::Status refusal;
  const auto on_refusal = [&refusal](const absl::Status& status) {
    refusal = status;
    Shutdown::Request();
  };
  {
    const SyncClient client(collector, {.dial = config.dial, .on_refusal = on_refusal});
    work();
    shutdown.Await();
  }
  return Annotate("the service refused this collector", refusal);
}

absl::StatusOr<std::unique_ptr<Feed>> OpenLiveFeed(CollectorConfig& config,
                                                   const Providers& providers, const Clock& clock) {
  if (auto* cloud = std::get_if<CollectorConfig::Polling>(&config.input))
    return NewPollingFeed(std::move(cloud->apis), cloud->interval, clock);
  auto& cluster = std::get<CollectorConfig::Kubernetes>(config.input);
  ASSIGN_OR_RETURN(std::unique_ptr<Feed> feed,
                   NewKubeFeed(std::move(cluster.config), cluster.scope, providers, clock));
  return WithNodeGroups(std::move(feed), providers, config.pool_label);
}

absl::Status RunLive(CollectorConfig& config, const Providers& providers, const Clock& clock) {
  CollectorOptions options;
  if (const auto* cluster = std::get_if<CollectorConfig::Kubernetes>(&config.input))
    DescribeAddresses(cluster->config, options.hello);
  ASSIGN_OR_RETURN(std::unique_ptr<Feed> feed, OpenLiveFeed(config, providers, clock));
  Shutdown shutdown;
  options.hello.set_source(config.source);
  *options.hello.mutable_labels() = config.labels;
  options.hello.set_replace_identity(config.replace_identity);
  Collector collector(std::move(options), std::move(feed), clock);
  return StayConnected(collector, config, shutdown);
}

absl::Status RunFiles(const CollectorConfig& config, const Providers& providers,
                      const Clock& clock) {
  const auto& files = std::get<CollectorConfig::Files>(config.input);
  ASSIGN_OR_RETURN(std::unique_ptr<FileFeed> opened,
                   OpenFileFeed(files.paths, files.schedule, providers, clock.Now()));
  FileFeed& feed = *opened;
  Shutdown shutdown;
  CollectorOptions options = FileCollectorOptions(config.source);
  *options.hello.mutable_labels() = config.labels;
  options.hello.set_replace_identity(config.replace_identity);
  Collector collector(std::move(options),
                      WithNodeGroups(std::move(opened), providers, config.pool_label), clock);
  PlayBacklog(feed, files.schedule, collector, clock.Now());
  return StayConnected(collector, config, shutdown, [&] { PlayRemainder(feed, clock, shutdown); });
}

}  // namespace

absl::Status RunCollector(CollectorConfig config, const Providers& providers, const Clock& clock) {
  return std::holds_alternative<CollectorConfig::Files>(config.input)
             ? RunFiles(config, providers, clock)
             : RunLive(config, providers, clock);
}

}  // namespace rollcall
