#include "clients/cli/flags.h"

#include <algorithm>

#include <CLI/CLI.hpp>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "clients/cli/commands/commands.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::cli {
namespace {

constexpr const char* kExitCodes =
    "Exit codes: 0 ready, 1 not ready, 2 bad usage or input, 3 cannot tell, 4 stopped by "
    "--fail-fast.";

// Adds flags to one command, under one heading of its help.
class Section {
 public:
  Section(CLI::App& command, std::string heading)
      : command_(command), heading_(std::move(heading)) {}

  template <typename Value>
  CLI::Option* Add(const char* names, Value& value, const char* placeholder, const char* help) {
    return command_.add_option(names, value, help)->type_name(placeholder)->group(heading_);
  }
  // One value each time, so that a target may follow.
  CLI::Option* Repeated(const char* names, std::vector<std::string>& values,
                        const char* placeholder, const char* help) {
    return Add(names, values, placeholder, help)->allow_extra_args(false);
  }
  CLI::Option* Switch(const char* names, bool& value, const char* help) {
    return command_.add_flag(names, value, help)->group(heading_);
  }

 private:
  CLI::App& command_;
  std::string heading_;
};

void AddCluster(Section& data, Flags& flags) {
  data.Add("--kubeconfig", flags.kubeconfig, "FILE", "The kubeconfig to read the cluster with");
  data.Add("--context", flags.context, "NAME", "The kubeconfig's context");
}

void AddPoolLabel(Section& data, Flags& flags) {
  data.Add("--pool-label", flags.pool_label, "KEY", "Make node groups by this label of Nodes");
}

void AddGke(CLI::App& command, Flags& flags) {
  Section gke(command, "GKE");
  gke.Repeated("--gke", flags.gke, "projects/P[/locations/L]", "Poll the GKE API; may be repeated")
      ->delimiter(',');
  gke.Add("--gke-interval", flags.gke_interval, "DURATION",
          "Time between polls (30s; 10s when asked directly)");
  gke.Add("--gke-token-command", flags.gke_token_command, "COMMAND", "Prints an access token");
  gke.Add("--gke-metadata-server", flags.gke_metadata_server, "HOST",
          "Get tokens from this metadata server");
  gke.Add("--gke-endpoint", flags.gke_endpoint, "URL", "The API's address");
  gke.Add("--gke-token-endpoint", flags.gke_token_endpoint, "URL",
          "Where credentials are exchanged for tokens");
}

void AddFiles(Section& data, Flags& flags) {
  data.Repeated("-f,--file", flags.files, "FILE",
                "Read YAML, JSON or a recording; - is standard input");
  data.Add("--now", flags.now, "TIME", "With -f, the time at which to judge");
}

void AddConnection(CLI::App& command, Flags& flags) {
  Section link(command, "Reaching a service (with TLS, unless it is on loopback)");
  link.Add("--token-file", flags.token_file, "FILE", "Holds the token (or set ROLLCALL_TOKEN)");
  link.Add("--tls-ca", flags.tls_ca, "FILE", "The authority of the service's certificate");
  link.Add("--tls-server-name", flags.tls_server_name, "NAME", "The name in it, if not the host's");
  link.Add("--tls-cert", flags.tls_certificate, "FILE", "A client certificate");
  link.Add("--tls-key", flags.tls_key, "FILE", "Its key");
  CLI::Option* tls = link.Switch("--tls", flags.tls, "Use TLS on loopback too");
  link.Switch("--plaintext", flags.plaintext, "Use no TLS")->excludes(tls);
}

void AddService(Section& data, Flags& flags) {
  data.Add("--server", flags.server, "HOST:PORT",
           "Ask a service, or any of a,b,c (or set ROLLCALL_SERVER)");
  data.Add("--source", flags.source, "GLOB", "With a service, only these sources");
}

void AddData(CLI::App& command, Flags& flags) {
  Section data(command, "Where the data comes from (by default the cluster, as for kubectl)");
  AddService(data, flags);
  AddFiles(data, flags);
  AddCluster(data, flags);
  AddPoolLabel(data, flags);
  AddConnection(command, flags);
  AddGke(command, flags);
}

void AddTargets(CLI::App& command, Flags& flags) {
  command.add_option("TARGET", flags.targets, "KIND/NAME, or KIND with names, -l or --all")
      ->type_name("");
  Section targets(command, "Targets");
  targets.Repeated("-n,--namespace", flags.namespaces, "NAME",
                   "The targets' namespace, or GKE project");
  targets.Add("--location", flags.location, "NAME", "The GKE cluster's zone or region");
  targets.Switch("-A,--all-namespaces", flags.all_namespaces, "Look in every namespace");
  targets.Add("-l,--selector", flags.selector, "SELECTOR", "Pick by label");
  targets.Switch("--all", flags.all, "Pick every object of the kind");
}

void AddRequirements(CLI::App& command, Flags& flags) {
  Section require(command, "Requirements");
  require.Add("--for", flags.goal, "GOAL", "ready (the default), rolled-out or deleted");
  require.Add("--version", flags.version, "VERSION", "Every machine is on this version, like 1.32");
  require.Add("--generation", flags.generation, "N", "The target has reached this generation");
  require.Add("--uid", flags.uid, "UID", "The target has this uid");
  require.Repeated("--annotation", flags.annotations, "KEY=VALUE",
                   "The target has this annotation");
  require.Add("--max-outdated", flags.max_outdated, "N|N%", "Tolerate this many outdated machines");
  require.Add("--min-ready", flags.min_ready, "N", "At least this many machines are ready in all");
  require.Add("--min-sources", flags.min_sources, "N", "At least this many sources hold a match");
  require.Repeated("--exclude", flags.exclude, "KIND/NAME", "Leave this out");
  require.Add("--role", flags.role, "ROLE", "Only pools of this role, like worker");
  require.Repeated("--ignore", flags.ignore, "CODE", "Treat this blocker as a warning")
      ->delimiter(',');
  require.Repeated("--block-on", flags.block_on, "CODE", "Treat this warning as a blocker")
      ->delimiter(',');
  require.Add("--stall-after", flags.stall_after, "DURATION",
              "STALLED after this long without progress (15m)");
}

void AddPoolFilter(CLI::App& command, Flags& flags) {
  Section filter(command, "Options");
  filter.Repeated("-n,--namespace", flags.namespaces, "NAME",
                  "Only this namespace, or GKE project");
  filter.Switch("-A,--all-namespaces", flags.all_namespaces, "Every namespace (the default)");
  filter.Add("-l,--selector", flags.selector, "SELECTOR", "Only pools with these labels");
}

void AddOutput(CLI::App& command, Flags& flags) {
  Section(command, "Options")
      .Add("-o,--output", flags.output, "FORMAT", "text (the default) or json");
}

CLI::App& AddCommand(CLI::App& app, Flags& flags, const char* name, Flags::Command run,
                     const char* summary, const std::string& examples) {
  CLI::App& command = *app.add_subcommand(name, summary);
  command.footer("Examples:\n" + examples);
  // A subcommand's callback comes first.
  command.callback([&flags, run] {
    if (flags.command == nullptr) flags.command = run;
  });
  Section(command, "Options").Switch("-v,--verbose", flags.verbose, "Log more to standard error");
  return command;
}

void AddQuestions(CLI::App& app, Flags& flags) {
  CLI::App& wait = AddCommand(
      app, flags, "wait", RunWait, "Wait until a rollout is really finished",
      absl::StrCat(
          "  rollcall wait md/workers -n prod --timeout 20m\n"
          "  rollcall wait cluster/edge --version 1.32 --fail-fast --server 127.0.0.1:7655\n\n",
          kExitCodes));
  Section waiting(wait, "Options");
  waiting.Add("--timeout", flags.timeout, "DURATION", "Give up after this long (1h); 0 looks once");
  waiting.Add("--stable-for", flags.stable_for, "DURATION", "It must stay ready for this long");
  waiting.Switch("--fail-fast", flags.fail_fast, "Give up as soon as it is STALLED or HELD");
  waiting.Add("--label", flags.label, "TEXT",
              "Who asks, for 'rollcall waits' (or set ROLLCALL_LABEL)");

  CLI::App& status = AddCommand(
      app, flags, "status", RunStatus, "Give the verdict now, or list every pool",
      absl::StrCat("  rollcall status md/workers -n prod\n"
                   "  kubectl get cluster,md,ms,machines -o yaml | rollcall status -f -\n\n",
                   kExitCodes));

  Section(status, "Options")
      .Add("--at", flags.at, "TIME", "As it stood at this time, or this long ago");

  CLI::App& history =
      AddCommand(app, flags, "history", RunHistory, "Show what happened, in order",
                 "  rollcall history md/workers -n prod --since 2h --server 127.0.0.1:7655");
  Section span(history, "Options");
  span.Add("--since", flags.since, "TIME", "From this time, or this long ago");
  span.Switch("--follow", flags.follow, "Go on printing what happens");

  CLI::App& sources =
      AddCommand(app, flags, "sources", RunSources, "Show each source, and what it can see",
                 "  rollcall sources --server 127.0.0.1:7655");
  Section(sources, "Options")
      .Repeated("-n,--namespace", flags.namespaces, "NAME", "Without a service, look only here");

  CLI::App& forget = AddCommand(sources, flags, "forget", RunForget,
                                "Retire a source whose collector has been stopped",
                                "  rollcall sources forget old-eu --server 127.0.0.1:7655");
  forget.add_option("NAME", flags.operand, "The source")->required()->type_name("");
  Section(forget, "Options")
      .Add("--server", flags.server, "HOST:PORT", "The service (or set ROLLCALL_SERVER)");
  AddConnection(forget, flags);

  CLI::App& replay =
      AddCommand(app, flags, "replay", RunReplay, "Print each change of verdict in a recording",
                 "  rollcall replay md/workers -f upgrade.jsonl.gz");

  CLI::App& lag =
      AddCommand(app, flags, "lag", RunLag, "List the pools that are behind their control plane",
                 "  rollcall lag --gke projects/shop-prod\n  rollcall lag --server 127.0.0.1:7655 "
                 "--max-lag 3d");
  Section gate(lag, "Options");
  gate.Add("--max-lag", flags.max_lag, "DURATION", "Exit 1 if a pool has lagged this long");
  AddPoolFilter(lag, flags);

  CLI::App& capacity = AddCommand(
      app, flags, "capacity", RunCapacity, "Count desired and ready machines by role and zone",
      "  rollcall capacity\n  rollcall capacity --expect worker=4 --expect infra=3");
  Section counting(capacity, "Options");
  counting
      .Repeated("--expect", flags.expect, "ROLE=N", "Exit 1 unless each cluster has just these")
      ->delimiter(',');
  counting.Add("--role", flags.role, "ROLE", "Only pools of this role");
  counting.Add("--cluster", flags.cluster, "NAME", "Only this workload cluster");
  AddPoolFilter(capacity, flags);

  for (CLI::App* command : {&wait, &status, &history, &sources, &replay, &lag, &capacity})
    AddOutput(*command, flags);
  for (CLI::App* command : {&wait, &status, &history, &replay}) AddTargets(*command, flags);
  for (CLI::App* command : {&wait, &status, &replay}) AddRequirements(*command, flags);
  for (CLI::App* command : {&wait, &status, &history, &sources, &lag, &capacity})
    AddData(*command, flags);
  Section files(replay, "Where the data comes from");
  AddFiles(files, flags);
  AddPoolLabel(files, flags);
}

void AddQuestionsOfThePast(CLI::App& app, Flags& flags) {
  CLI::App& rollouts = AddCommand(app, flags, "rollouts", RunRollouts,
                                  "Show past and running rollouts, machine by machine",
                                  "  rollcall rollouts --since 12h --server 127.0.0.1:7655\n  "
                                  "rollcall rollouts md/workers -f upgrade.jsonl.gz");
  CLI::App& waits =
      AddCommand(app, flags, "waits", RunWaits, "Show who waited for what, and what they were told",
                 "  rollcall waits md/workers --since 1d --server 127.0.0.1:7655");
  CLI::App& slice = AddCommand(
      app, flags, "export", RunExport, "Save a target's history for 'rollcall replay'",
      "  rollcall export md/workers --since 2h --to bug.jsonl.gz --server 127.0.0.1:7655");
  for (CLI::App* command : {&rollouts, &waits, &slice})
    Section(*command, "Options")
        .Add("--since", flags.since, "TIME", "From this time, or this long ago");
  for (CLI::App* command : {&rollouts, &waits}) {
    Section(*command, "Options")
        .Add("--limit", flags.limit, "N", "Only the latest so many")
        ->check(CLI::Range(1, 1'000'000'000).description(""));
    AddOutput(*command, flags);
  }
  Section exporting(slice, "Options");
  exporting.Add("--until", flags.until, "TIME", "Up to this time, or this long ago");
  exporting.Add("--to", flags.record_to, "FILE",
                "A new file, compressed if it ends in .gz (standard output)");
  for (CLI::App* command : {&rollouts, &waits, &slice}) {
    AddTargets(*command, flags);
    Section data(*command, "Where the data comes from");
    AddService(data, flags);
    if (command != &waits) AddFiles(data, flags);
    if (command != &waits) AddPoolLabel(data, flags);
    AddConnection(*command, flags);
  }
}

void AddWatching(CLI::App& command, Flags& flags) {
  Section data(command, "What to watch (by default the cluster, as for kubectl)");
  AddCluster(data, flags);
  data.Repeated("-n,--namespace", flags.namespaces, "NAME", "Only this namespace; may be repeated")
      ->delimiter(',');
  data.Switch("-A,--all-namespaces", flags.all_namespaces, "Every namespace (the default)");
}

void AddDaemons(CLI::App& app, Flags& flags) {
  CLI::App& record =
      AddCommand(app, flags, "record", RunRecord, "Save a watch of the cluster to a file",
                 "  rollcall record upgrade.jsonl.gz -n prod --duration 30m");
  record
      .add_option("FILE,-f,--file", flags.record_to,
                  "A new file, compressed if it ends in .gz (standard output)")
      ->type_name("");
  Section(record, "Options")
      .Add("--duration", flags.duration, "DURATION", "Stop after this long (at Ctrl-C)");
  AddWatching(record, flags);

  CLI::App& serve = AddCommand(app, flags, "serve", RunServe, "Run the service",
                               "  rollcall serve --db rollcall.db --listen 127.0.0.1:7655");
  Section serving(serve, "Options");
  serving
      .Add("--db", flags.database, "FILE|URL",
           "A SQLite file, made if need be; or for replicas, postgresql://...")
      ->required();
  serving.Add("--listen", flags.listen, "HOST:PORT",
              "The address (127.0.0.1:7655); port 0 picks one");
  serving.Add("--http", flags.http, "HOST:PORT",
              "Also serve the dashboard, /metrics and probes here");
  serving.Add("--retention", flags.retention, "DURATION", "How long history stays whole (90d)");
  serving.Add("--max-sources", flags.most_sources, "N", "Refuse sources beyond this many (50000)")
      ->check(CLI::Range(1, 1'000'000'000).description(""));
  serving.Add("--max-waits", flags.most_waits, "N", "Refuse open waits beyond this many (100000)")
      ->check(CLI::Range(1, 1'000'000'000).description(""));
  Section guarding(serve, "Access (tokens are required once 'rollcall token create' has made one)");
  guarding.Add("--tls-cert", flags.tls_certificate, "FILE",
               "The service's certificate, with its chain");
  guarding.Add("--tls-key", flags.tls_key, "FILE", "Its key");
  guarding.Add("--client-ca", flags.client_ca, "FILE",
               "Accept client certificates from this authority");
  guarding.Switch("--require-client-cert", flags.require_client_certificate,
                  "Refuse connections without one");
  guarding.Switch("--insecure", flags.insecure, "Serve the network without TLS or authentication");
  serving.Repeated("--link", flags.links, "SOURCE=CLUSTER",
                   "SOURCE has the Nodes of GKE's projects/P/locations/L/clusters/C");

  CLI::App& collect = AddCommand(
      app, flags, "collect", RunCollect, "Send a cluster's changes to the service",
      "  rollcall collect --server 127.0.0.1:7655 --source prod-eu --context prod-eu\n"
      "  rollcall collect --server 127.0.0.1:7655 --source demo -f upgrade.jsonl.gz --speed 10");
  Section collecting(collect, "Options");
  collecting.Add("--server", flags.server, "HOST:PORT",
                 "The service (ROLLCALL_SERVER, or 127.0.0.1:7655)");
  collecting.Add("--source", flags.source, "NAME", "The name to report under")->required();
  collecting.Switch("--rebuilt", flags.rebuilt, "This cluster replaces the one that had the name");
  collecting.Repeated("-f,--file", flags.files, "FILE", "Play files instead of watching a cluster");
  collecting.Add("--speed", flags.speed, "FACTOR",
                 "Play a recording as if live, this many times faster");
  collecting.Add("--begin", flags.begin, "TIME",
                 "Play it as if it had begun then, or that long ago");
  collecting.Add("--http", flags.http, "HOST:PORT", "Serve /healthz and /readyz here");
  AddPoolLabel(collecting, flags);
  AddConnection(collect, flags);
  AddWatching(collect, flags);
  AddGke(collect, flags);
}

// Commands that work on the service's database itself.
void AddAdministration(CLI::App& app, Flags& flags) {
  const auto add = [&flags](CLI::App& group, const char* name, Flags::Command run,
                            const char* summary, const char* examples,
                            const char* operand = nullptr) -> CLI::App& {
    CLI::App& command = AddCommand(group, flags, name, run, summary, examples);
    Section(command, "Options")
        .Add("--db", flags.database, "FILE|URL", "The service's database")
        ->required();
    if (operand != nullptr) command.add_option(operand, flags.operand)->required()->type_name("");
    return command;
  };
  CLI::App& token = *app.add_subcommand("token", "Create, list and revoke access to a service")
                         ->require_subcommand(1);
  Section grant(
      add(token, "create", RunTokenCreate, "Print a new token, or admit a client certificate",
          "  rollcall token create eu --db rollcall.db --role collector --source prod-eu\n"
          "  rollcall token create ci --db rollcall.db --role reader --scope 'prod-*/shop'",
          "NAME"),
      "Options");
  grant.Add("--role", flags.role, "ROLE", "reader or collector")->required();
  grant
      .Repeated("--scope,--source", flags.scopes, "SCOPE",
                "A reader's SOURCE_GLOB[/NAMESPACE_GLOB], or a collector's source")
      ->delimiter(',');
  grant.Add("--certificate", flags.certificate_name, "NAME",
            "Admit certificates with this name, and make no token");
  AddOutput(add(token, "list", RunTokenList, "List who has access",
                "  rollcall token list --db rollcall.db"),
            flags);
  add(token, "revoke", RunTokenRevoke, "Take access away, and end its open calls",
      "  rollcall token revoke ci --db rollcall.db", "NAME");

  CLI::App& db = *app.add_subcommand("db", "Back up, check, restore and move a service's database")
                      ->require_subcommand(1);
  add(db, "backup", RunBackup, "Copy it to a new file, also while serving",
      "  rollcall db backup monday.db --db rollcall.db", "FILE");
  add(db, "check", RunCheck, "Read all of it for damage, also while serving",
      "  rollcall db check --db rollcall.db");
  add(db, "restore", RunRestore, "Replace it with a backup, while the service is stopped",
      "  rollcall db restore monday.db --db rollcall.db", "FILE");
  CLI::App& copy = AddCommand(
      db, flags, "copy", RunCopy, "Move it from SQLite to PostgreSQL, while the service is stopped",
      "  rollcall db copy rollcall.db postgresql://rollcall@db.example.com/rollcall");
  copy.add_option("FROM", flags.operand, "The SQLite file")->required()->type_name("");
  copy.add_option("TO", flags.database, "An empty PostgreSQL database")->required()->type_name("");
}

absl::Status Unexpected(const CLI::App& app) {
  const std::string word = app.remaining(/*recurse=*/true).at(0);
  std::vector<std::string> known;
  std::vector<CLI::App*> chosen = app.get_subcommands();
  std::string command = chosen.empty() ? "rollcall" : "rollcall " + chosen[0]->get_name();
  if (!chosen.empty() && !chosen[0]->get_subcommands().empty()) {
    chosen = chosen[0]->get_subcommands();
    command += " " + chosen[0]->get_name();
  }
  if (chosen.empty()) {
    for (const CLI::App* command : app.get_subcommands(nullptr))
      known.push_back(command->get_name());
  } else {
    for (const CLI::Option* option : chosen[0]->get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
  }
  const std::vector<std::string> near = NearNames(word.substr(0, word.find('=')), known);
  if (absl::StrContains(word, "://"))
    return Invalid("there is a URL where none belongs; see '", command, " --help'");
  if (absl::StartsWith(word, "--token=") || word == "--token" ||
      absl::StartsWith(word, "rollcall_"))
    return Invalid(
        "a token is never given on the command line; set ROLLCALL_TOKEN, or give --token-file");
  return Invalid(absl::StartsWith(word, "-")
                     ? "unknown flag '"
                     : (chosen.empty() ? "unknown command '" : "unexpected argument '"),
                 word, "'; ",
                 near.empty() ? "see '" + command + " --help'" : "did you mean " + near[0] + "?");
}

}  // namespace

absl::StatusOr<Flags> ParseFlags(std::vector<std::string> arguments) {
  Flags flags;
  CLI::App app(
      "Tells a pipeline when a node rollout is really finished, and a person why it is not.",
      "rollcall");
  app.get_formatter()->column_width(34);
  app.set_version_flag("--version", "rollcall " ROLLCALL_VERSION);
  app.require_subcommand(0, 1);
  app.allow_extras();
  app.footer(
      "Example:\n  rollcall wait machinedeployment/workers -n prod\n\n'rollcall COMMAND --help' "
      "says more.");
  AddQuestions(app, flags);
  AddQuestionsOfThePast(app, flags);
  AddDaemons(app, flags);
  AddAdministration(app, flags);

  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    return Flags{.help = absl::StrCat(version.what(), "\n")};
  } catch (const CLI::CallForHelp&) {
    return Flags{.help = app.help()};
  } catch (const CLI::ParseError& error) {
    // It may quote a URL that has a password in it.
    return Invalid(absl::StrContains(error.what(), "://") ? "a URL is misplaced" : error.what(),
                   "; see --help");
  }
  if (app.remaining_size(/*recurse=*/true) > 0) return Unexpected(app);
  if (flags.command == nullptr)
    return Invalid("a command is needed, such as wait or status; see 'rollcall --help'");
  if (flags.output != "text" && !flags.json())
    return Invalid("-o takes text or json, not '", flags.output, "'");
  // A target has a kind, so this is the rest of a time that was not quoted.
  if (!flags.at.empty() || !flags.since.empty() || !flags.until.empty())
    std::erase(flags.targets, "ago");
  flags.is_daemon = flags.command == RunServe || flags.command == RunCollect;
  return flags;
}

}  // namespace rollcall::cli
