#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/data_flags.h"
#include "clients/cli/output/console.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "services/server/run.h"

namespace rollcall::cli {
namespace {

struct ServeOptions {
  std::string database;
  std::string listen = kDefaultServiceAddress;
  std::string http;
  std::string retention = "90d";
  std::string confirmation_timeout = "10s";
  IngestLimits ingest_limits;
  WaitLimits wait_limits;
  size_t max_requests_per_second = ServerOptions().max_requests_per_second;
  std::vector<std::string> links;
  std::vector<std::string> allowed_links;
  std::string support_dates;
  std::string routes_file;
  std::string external_url;
  TlsFiles tls;
  std::string grants_file;
  bool require_client_certificate = false;
  bool insecure = false;
};

std::string ClusterIdFormats() {
  return absl::StrJoin(BuiltinClouds(), " or ", [](std::string* out, const Cloud& cloud) {
    *out += cloud.cluster_id_format;
  });
}

absl::StatusOr<NodeLinks> ParseLinks(const std::vector<std::string>& words) {
  NodeLinks links;
  for (const std::string& word : words) {
    const std::pair<std::string, std::string> link = absl::StrSplit(word, absl::MaxSplits('=', 1));
    const auto names_cluster = [&link](const Cloud& cloud) {
      return cloud.is_cluster_id(link.second);
    };
    if (!CheckSourceName(link.first).ok() || absl::c_none_of(BuiltinClouds(), names_cluster))
      return InvalidArgument("--link takes SOURCE=", ClusterIdFormats(), ", not '", word, "'");
    if (!links.emplace(absl::AsciiStrToLower(link.second), link.first).second)
      return InvalidArgument(link.second, " is linked twice; remove one --link");
  }
  return links;
}

absl::StatusOr<ServerConfig> ConfigOf(const ServeOptions& options) {
  ServerConfig config{
      .database = options.database,
      .grants_file = options.grants_file,
      .routes_file = options.routes_file,
      .external_url = options.external_url,
      .grpc = {.tls = options.tls,
               .require_client_certificate = options.require_client_certificate,
               .insecure = options.insecure,
               .max_requests_per_second = options.max_requests_per_second},
      .engine = {.ingest_limits = options.ingest_limits, .wait_limits = options.wait_limits}};
  ASSIGN_OR_RETURN(config.grpc.address, Address::Parse(options.listen));
  if (!options.http.empty()) {
    ASSIGN_OR_RETURN(config.http, Address::Parse(options.http));
  }
  ASSIGN_OR_RETURN(config.engine.support_dates, SupportDates::Load(options.support_dates));
  ASSIGN_OR_RETURN(config.engine.links.manual, ParseLinks(options.links));
  for (const std::string& word : options.allowed_links) {
    const std::pair<std::string, std::string> globs = absl::StrSplit(word, absl::MaxSplits('=', 1));
    if (globs.first.empty() || globs.second.empty())
      return InvalidArgument(
          "--allow-link takes two source names or globs, like 'prod-*=aws-prod', not '", word, "'");
    config.engine.links.allowed.push_back(globs);
  }
  const absl::StatusOr<absl::Duration> retention = ParseDuration(options.retention);
  RETURN_IF_ERROR(Annotate("--retention", retention.status()));
  if (*retention < absl::Seconds(1))
    return InvalidArgument("--retention must be at least 1s; to keep everything, give 36500d");
  config.engine.retention = *retention;
  config.engine.confirmation_timeout =
      ParseDuration(options.confirmation_timeout).value_or(absl::ZeroDuration());
  if (config.engine.confirmation_timeout < absl::Seconds(1) ||
      config.engine.confirmation_timeout > absl::Minutes(10))
    return InvalidArgument("--confirmation-timeout must be from 1s to 10m");
  return config;
}

absl::StatusOr<int> RunServe(const ServeOptions& options) {
  ASSIGN_OR_RETURN(ServerConfig config, ConfigOf(options));
  ASSIGN_OR_RETURN(
      const std::unique_ptr<RunningServer> server,
      AsInputError(RunningServer::Start(std::move(config), BuiltinProviders(), RealClock())));
  // On standard output, since a script that asked for port 0 needs the addresses.
  const std::string dashboard = server->dashboard_url();
  Print(absl::StrCat("listening on ", server->address().ToString(), "\n",
                     dashboard.empty() ? "" : "dashboard at " + dashboard + "\n"));
  RETURN_IF_ERROR(server->Run());
  return 0;
}

}  // namespace

void AddServeCommand(Command& program) {
  const auto [command, options] =
      AddCommand(program, "serve", RunServe, "Run the service",
                 "  rollcall serve --db rollcall.db --listen 127.0.0.1:7655");
  Section section(command);
  section
      .Add("--db", &options.database, "FILE|URL",
           "A SQLite file, created if missing; or for replicas, postgresql://...")
      .required = true;
  section.Add("--listen", &options.listen, "HOST:PORT",
              "The gRPC address (default 127.0.0.1:7655); port 0 picks a free one");
  section.Add("--http", &options.http, "HOST:PORT",
              "Also serve the dashboard, /metrics and probes here");
  section.Add("--retention", &options.retention, "DURATION",
              "How long to keep full history (default 90d)");
  section.Add("--confirmation-timeout", &options.confirmation_timeout, "DURATION",
              "How long a collector may take to confirm a verdict (default 10s)");
  section.Add("--link", &options.links, "SOURCE=CLUSTER",
              "SOURCE watches the Nodes of CLUSTER, written " + ClusterIdFormats());
  section.Add(
      "--allow-link", &options.allowed_links, "GLOB=GLOB",
      "With tokens, let these Kubernetes sources be linked to the clusters of these other sources");
  AddSupportDates(section, options.support_dates);
  AddNotify(section, options.routes_file, options.external_url);

  Section limits(command, "Limits");
  const auto add_limit = [&limits](const char* name, size_t& value, const char* what) {
    limits.Add(name, &value, "N", absl::StrCat("The maximum ", what, " (default ", value, ")"))
        .positive = true;
  };
  add_limit("--max-sources", options.ingest_limits.max_sources, "number of sources");
  add_limit("--max-mib-per-day", options.ingest_limits.max_mib_per_day,
            "MiB of records that one source stores in a day");
  add_limit("--max-waits", options.wait_limits.max_waits, "number of open waits");
  add_limit("--max-waits-per-token", options.wait_limits.max_waits_per_token,
            "number of open waits of one token");
  add_limit("--max-requests-per-second", options.max_requests_per_second,
            "request rate of one token");

  Section access(command, "Access (tokens are required once 'rollcall token create' has made one)");
  access.Add("--tls-cert", &options.tls.certificate, "FILE",
             "The service's certificate, with its chain");
  access.Add("--tls-key", &options.tls.key, "FILE", "The certificate's private key");
  access.Add("--grants", &options.grants_file, "FILE",
             "Also authorize the callers that this YAML file lists");
  access.Add("--client-ca", &options.tls.ca, "FILE",
             "Accept client certificates signed by this CA");
  access.Switch("--require-client-cert", &options.require_client_certificate,
                "Refuse connections without a client certificate");
  access.Switch("--insecure", &options.insecure,
                "Allow a non-loopback address without TLS or authentication");
  MakeDaemon(command);
}

}  // namespace rollcall::cli
