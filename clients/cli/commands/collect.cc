#include <array>

#include <absl/algorithm/container.h>
#include <absl/strings/str_split.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/data_flags.h"
#include "clients/cli/output/console.h"
#include "clients/cpp/sync_stream.h"
#include "services/collector/run.h"
#include "services/common/status_macros.h"

namespace rollcall::cli {
namespace {

struct CollectOptions {
  std::string source;
  std::vector<std::string> source_labels;
  bool rebuilt = false;
  std::string http;
  std::string pool_label;
  KindFlags kinds;
  ConnectionFlags service;
  // The input is one of these three.
  WatchFlags watch;
  std::vector<std::string> without;
  AllCloudFlags clouds;
  std::vector<std::string> files;
  // For files.
  double speed = 0;
  std::string begin;
};

bool IsWatchedResource(const std::string& resource, const Providers& providers) {
  if (resource == "/version") return true;
  const std::pair<std::string, std::string> name =
      absl::StrSplit(resource, absl::MaxSplits('.', 1));

  return absl::c_any_of(providers.kinds(), [&name](const Providers::Entry& entry) {
    return (entry.info.plural == name.first &&
            (name.second.empty() || name.second == entry.info.group)) ||
           entry.provider->MatchesGroup(name.second);
  });
}

absl::Status Check(const CollectOptions& options) {
  const std::array others = {!options.files.empty(), options.watch.kubeconfig.given() ||
                                                         !options.watch.namespaces.names.empty()};
  if (std::ssize(options.clouds.Given()) + absl::c_count(others, true) > 1) {
    return InvalidArgument("a collector has one source: -f, ", options.clouds.FlagList(),
                           "or a cluster with --kubeconfig, --context and -n");
  }
  if (options.speed != 0 && (options.files.empty() || !(options.speed > 0)))
    return InvalidArgument("--speed takes a number above 0, and needs -f");
  if (!options.begin.empty() && options.files.empty()) return InvalidArgument("--begin needs -f");
  for (const std::string& resource : options.without) {
    if (!IsWatchedResource(resource, options.kinds.providers()))
      return InvalidArgument("--without takes a resource that Rollcall reads, such as nodes or ",
                             "clusters.cluster.x-k8s.io, not '", resource, "'");
  }
  return CheckSourceName(options.source);
}

absl::Status ParseSourceLabels(const std::vector<std::string>& words, CollectorConfig& config) {
  for (const std::string& word : words) {
    const std::pair<std::string, std::string> label = absl::StrSplit(word, absl::MaxSplits('=', 1));
    if (label.first == word)
      return InvalidArgument("--source-label takes KEY=VALUE, like wave=canary, not '", word, "'");
    if (!config.labels.insert({label.first, label.second}).second)
      return InvalidArgument("--source-label has ", label.first, " twice; remove one");
  }
  return Annotate("--source-label", CheckSourceLabels(config.labels));
}

absl::Status ChooseInput(const CollectOptions& options, CollectorConfig& config) {
  if (!options.files.empty()) {
    auto& files = config.input.emplace<CollectorConfig::Files>();
    files.paths = options.files;
    if (options.speed > 0) files.schedule.speed = options.speed;
    ASSIGN_OR_RETURN(files.schedule.begin, DataFlags().ParseTime("--begin", options.begin));
  } else if (const std::vector<const CloudFlags*> clouds = options.clouds.Given();
             !clouds.empty()) {
    const CloudFlags& flags = *clouds[0];
    auto& polling = config.input.emplace<CollectorConfig::Polling>();
    ASSIGN_OR_RETURN(polling.interval, flags.Interval(flags.cloud->collector_interval));
    ASSIGN_OR_RETURN(polling.apis, flags.cloud->open(flags.request, RealClock()));
  } else {
    auto& cluster = config.input.emplace<CollectorConfig::Kubernetes>();
    ASSIGN_OR_RETURN(cluster.scope, options.watch.ToWatchScope());
    cluster.scope.without = options.without;
    ASSIGN_OR_RETURN(cluster.config, options.watch.kubeconfig.Load());
  }
  return absl::OkStatus();
}

absl::StatusOr<int> RunCollect(const CollectOptions& options) {
  RETURN_IF_ERROR(Check(options));
  ClientOptions connection = options.service.ToClientOptions();
  if (connection.server.empty()) connection.server = kDefaultServiceAddress;
  ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::From(connection));

  CollectorConfig config{
      .source = options.source,
      .replace_identity = options.rebuilt,
      .pool_label = options.pool_label,
      .dial = [&endpoint] { return DialSync(endpoint); },
      .on_probes_listening = [](const std::string& url) { Print("probes at " + url + "\n"); }};
  if (!options.http.empty()) {
    ASSIGN_OR_RETURN(config.probes, Address::Parse(options.http));
  }
  RETURN_IF_ERROR(ParseSourceLabels(options.source_labels, config));
  RETURN_IF_ERROR(ChooseInput(options, config));
  RETURN_IF_ERROR(RunCollector(std::move(config), options.kinds.providers(), RealClock()));
  return 0;
}

}  // namespace

void AddCollectCommand(Command& program) {
  const auto [command, options] = AddCommand(
      program, "collect", RunCollect, "Send a cluster's changes to the service",
      "  rollcall collect --server 127.0.0.1:7655 --source prod-eu --context prod-eu\n"
      "  rollcall collect --server 127.0.0.1:7655 --source demo -f upgrade.jsonl.gz --speed 10");
  Section section(command);
  section.Add("--server", &options.service.server, "HOST:PORT",
              "The service (default ROLLCALL_SERVER, or 127.0.0.1:7655)");
  section
      .Add("--source", &options.source, "NAME", "The name that the service knows this cluster by")
      .required = true;
  section
      .Add("--source-label", &options.source_labels, "KEY=VALUE",
           "A label for this source's clusters, such as wave=canary; may be repeated")
      .splits_at_commas = true;
  section.Switch("--rebuilt", &options.rebuilt,
                 "This cluster replaces the one that had this source name");
  section.Add("-f,--file", &options.files, "FILE", "Play files instead of watching a cluster");
  section.Add("--speed", &options.speed, "FACTOR",
              "Play a recording as if it were live, this many times faster");
  section.Add("--begin", &options.begin, "TIME",
              "Play a recording as if it began at this time, or this long ago");
  section.Add("--http", &options.http, "HOST:PORT", "Serve /healthz and /readyz here");
  section
      .Add("--without", &options.without, "RESOURCE", "Do not watch this resource, such as nodes")
      .splits_at_commas = true;
  AddPoolLabel(section, options.pool_label);
  options.kinds.AddTo(command, section);
  options.service.AddTo(command);
  options.watch.AddTo(command);
  options.clouds.AddTo(command);
  MakeDaemon(command);
}

}  // namespace rollcall::cli
