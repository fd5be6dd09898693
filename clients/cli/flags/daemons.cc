#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/parts.h"

namespace rollcall::cli {
namespace {

void AddWatching(Command& command, Flags& flags) {
  Section data(command, "What to watch (by default the cluster, as for kubectl)");
  AddCluster(data, flags);
  data.Add("-n,--namespace", &flags.namespaces, "NAME", "Only this namespace; may be repeated")
      .splits_at_commas = true;
  data.Switch("-A,--all-namespaces", &flags.all_namespaces, "Every namespace (the default)");
}

void AddSettings(Command& command, Flags& flags) {
  Section(command, "Options")
      .Add("--config", &flags.config, "FILE",
           "These flags as YAML; each is also read from ROLLCALL_<FLAG>");
  for (Option& option : command.options) option.is_setting = true;
}

}  // namespace

void AddDaemons(Command& program, Flags& flags) {
  Command& record =
      AddCommand(program, flags, "record", RunRecord, "Save a watch of the cluster to a file",
                 "  rollcall record upgrade.jsonl.gz -n prod --duration 30m");
  AddOperand(record, "FILE,-f,--file", &flags.record_to,
             "A new file, compressed if it ends in .gz (standard output)");
  Section(record, "Options")
      .Add("--duration", &flags.duration, "DURATION", "Stop after this long (at Ctrl-C)");
  AddWatching(record, flags);

  Command& serve = AddCommand(program, flags, "serve", RunServe, "Run the service",
                              "  rollcall serve --db rollcall.db --listen 127.0.0.1:7655");
  Section serving(serve, "Options");
  serving
      .Add("--db", &flags.database, "FILE|URL",
           "A SQLite file, made if need be; or for replicas, postgresql://...")
      .required = true;
  serving.Add("--listen", &flags.listen, "HOST:PORT",
              "The address (127.0.0.1:7655); port 0 picks one");
  serving.Add("--http", &flags.http, "HOST:PORT",
              "Also serve the dashboard, /metrics and probes here");
  serving.Add("--retention", &flags.retention, "DURATION", "How long history stays whole (90d)");
  serving.Add("--max-sources", &flags.max_sources, "N", "Refuse sources beyond this many (50000)")
      .positive = true;
  serving.Add("--max-waits", &flags.max_waits, "N", "Refuse open waits beyond this many (100000)")
      .positive = true;
  Section guarding(serve, "Access (tokens are required once 'rollcall token create' has made one)");
  guarding.Add("--tls-cert", &flags.tls_certificate, "FILE",
               "The service's certificate, with its chain");
  guarding.Add("--tls-key", &flags.tls_key, "FILE", "Its key");
  guarding.Add("--grants", &flags.grants, "FILE", "Also admit those that this YAML file lists");
  guarding.Add("--client-ca", &flags.client_ca, "FILE",
               "Accept client certificates from this authority");
  guarding.Switch("--require-client-cert", &flags.require_client_certificate,
                  "Refuse connections without one");
  guarding.Switch("--insecure", &flags.insecure, "Serve the network without TLS or authentication");
  serving.Add("--link", &flags.links, "SOURCE=CLUSTER",
              "SOURCE has the Nodes of GKE's projects/P/locations/L/clusters/C");

  Command& collect = AddCommand(
      program, flags, "collect", RunCollect, "Send a cluster's changes to the service",
      "  rollcall collect --server 127.0.0.1:7655 --source prod-eu --context prod-eu\n"
      "  rollcall collect --server 127.0.0.1:7655 --source demo -f upgrade.jsonl.gz --speed 10");
  Section collecting(collect, "Options");
  collecting.Add("--server", &flags.server, "HOST:PORT",
                 "The service (ROLLCALL_SERVER, or 127.0.0.1:7655)");
  collecting.Add("--source", &flags.source, "NAME", "The name to report under").required = true;
  collecting.Switch("--rebuilt", &flags.rebuilt, "This cluster replaces the one that had the name");
  collecting.Add("-f,--file", &flags.files, "FILE", "Play files instead of watching a cluster");
  collecting.Add("--speed", &flags.speed, "FACTOR",
                 "Play a recording as if live, this many times faster");
  collecting.Add("--begin", &flags.begin, "TIME",
                 "Play it as if it had begun then, or that long ago");
  collecting.Add("--http", &flags.http, "HOST:PORT", "Serve /healthz and /readyz here");
  AddPoolLabel(collecting, flags);
  AddConnection(collect, flags);
  AddWatching(collect, flags);
  AddGke(collect, flags);

  AddSettings(serve, flags);
  AddSettings(collect, flags);
}

}  // namespace rollcall::cli
