#include <absl/strings/str_cat.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/parts.h"

namespace rollcall::cli {
namespace {

void AddFiles(Section& data, Flags& flags) {
  data.Add("-f,--file", &flags.files, "FILE",
           "Read YAML, JSON or a recording; - is standard input");
  data.Add("--now", &flags.now, "TIME", "With -f, the time at which to judge");
}

void AddService(Section& data, Flags& flags) {
  data.Add("--server", &flags.server, "HOST:PORT",
           "Ask a service, or any of a,b,c (or set ROLLCALL_SERVER)");
  data.Add("--source", &flags.source, "GLOB", "With a service, only these sources");
}

void AddData(Command& command, Flags& flags) {
  Section data(command, "Where the data comes from (by default the cluster, as for kubectl)");
  AddService(data, flags);
  AddFiles(data, flags);
  AddCluster(data, flags);
  AddPoolLabel(data, flags);
  AddConnection(command, flags);
  AddGke(command, flags);
}

void AddTargets(Command& command, Flags& flags) {
  AddOperand(command, "TARGET", &flags.targets, "KIND/NAME, or KIND with names, -l or --all");
  Section targets(command, "Targets");
  targets.Add("-n,--namespace", &flags.namespaces, "NAME",
              "The targets' namespace, or GKE project");
  targets.Add("--location", &flags.location, "NAME", "The GKE cluster's zone or region");
  targets.Switch("-A,--all-namespaces", &flags.all_namespaces, "Look in every namespace");
  targets.Add("-l,--selector", &flags.selector, "SELECTOR", "Pick by label");
  targets.Switch("--all", &flags.all, "Pick every object of the kind");
}

void AddRequirements(Command& command, Flags& flags) {
  Section require(command, "Requirements");
  require.Add("--for", &flags.goal, "GOAL", "ready (the default), rolled-out or deleted");
  require.Add("--version", &flags.version, "VERSION",
              "Every machine is on this version, like 1.32");
  require.Add("--generation", &flags.generation, "N", "The target has reached this generation");
  require.Add("--uid", &flags.uid, "UID", "The target has this uid");
  require.Add("--annotation", &flags.annotations, "KEY=VALUE", "The target has this annotation");
  require.Add("--max-outdated", &flags.max_outdated, "N|N%",
              "Tolerate this many outdated machines");
  require.Add("--min-ready", &flags.min_ready, "N", "At least this many machines are ready in all");
  require.Add("--min-sources", &flags.min_sources, "N", "At least this many sources hold a match");
  require.Add("--exclude", &flags.exclude, "KIND/NAME", "Leave this out");
  require.Add("--role", &flags.role, "ROLE", "Only pools of this role, like worker");
  require.Add("--ignore", &flags.ignore, "CODE", "Treat this blocker as a warning")
      .splits_at_commas = true;
  require.Add("--block-on", &flags.block_on, "CODE", "Treat this warning as a blocker")
      .splits_at_commas = true;
  require.Add("--stall-after", &flags.stall_after, "DURATION",
              "STALLED after this long without progress (15m)");
}

void AddPoolFilter(Command& command, Flags& flags) {
  Section filter(command, "Options");
  filter.Add("-n,--namespace", &flags.namespaces, "NAME", "Only this namespace, or GKE project");
  filter.Switch("-A,--all-namespaces", &flags.all_namespaces, "Every namespace (the default)");
  filter.Add("-l,--selector", &flags.selector, "SELECTOR", "Only pools with these labels");
}

}  // namespace

void AddQuestions(Command& program, Flags& flags) {
  Command& wait = AddCommand(
      program, flags, "wait", RunWait, "Wait until a rollout is really finished",
      absl::StrCat(
          "  rollcall wait md/workers -n prod --timeout 20m\n"
          "  rollcall wait cluster/edge --version 1.32 --fail-fast --server 127.0.0.1:7655\n\n",
          kExitCodes));
  Section waiting(wait, "Options");
  waiting.Add("--timeout", &flags.timeout, "DURATION",
              "Give up after this long (1h); 0 looks once");
  waiting.Add("--stable-for", &flags.stable_for, "DURATION", "It must stay ready for this long");
  waiting.Switch("--fail-fast", &flags.fail_fast, "Give up as soon as it is STALLED or HELD");
  waiting.Add("--label", &flags.label, "TEXT",
              "Who asks, for 'rollcall waits' (or set ROLLCALL_LABEL)");
  waiting.Add("--junit", &flags.junit, "FILE", "Write the outcome as a JUnit report");
  waiting.Add("--summary", &flags.summary, "FILE",
              "Append it as Markdown, as to $GITHUB_STEP_SUMMARY");

  Command& status = AddCommand(
      program, flags, "status", RunStatus, "Give the verdict now, or list every pool",
      absl::StrCat("  rollcall status md/workers -n prod\n"
                   "  kubectl get cluster,md,ms,machines -o yaml | rollcall status -f -\n\n",
                   kExitCodes));

  Section(status, "Options")
      .Add("--at", &flags.at, "TIME", "As it stood at this time, or this long ago");

  Command& history =
      AddCommand(program, flags, "history", RunHistory, "Show what happened, in order",
                 "  rollcall history md/workers -n prod --since 2h --server 127.0.0.1:7655");
  Section span(history, "Options");
  span.Add("--since", &flags.since, "TIME", "From this time, or this long ago");
  span.Switch("--follow", &flags.follow, "Go on printing what happens");

  Command& sources =
      AddCommand(program, flags, "sources", RunSources, "Show each source, and what it can see",
                 "  rollcall sources --server 127.0.0.1:7655");
  Section(sources, "Options")
      .Add("-n,--namespace", &flags.namespaces, "NAME", "Without a service, look only here");

  Command& forget = AddCommand(sources, flags, "forget", RunForget,
                               "Retire a source whose collector has been stopped",
                               "  rollcall sources forget old-eu --server 127.0.0.1:7655");
  AddOperand(forget, "NAME", &flags.operand, "The source").required = true;
  Section(forget, "Options")
      .Add("--server", &flags.server, "HOST:PORT", "The service (or set ROLLCALL_SERVER)");
  AddConnection(forget, flags);

  Command& replay =
      AddCommand(program, flags, "replay", RunReplay, "Print each change of verdict in a recording",
                 "  rollcall replay md/workers -f upgrade.jsonl.gz");

  Command& lag = AddCommand(
      program, flags, "lag", RunLag, "List the pools that are behind their control plane",
      "  rollcall lag --gke projects/shop-prod\n  rollcall lag --server 127.0.0.1:7655 "
      "--max-lag 3d");
  Section gate(lag, "Options");
  gate.Add("--max-lag", &flags.max_lag, "DURATION", "Exit 1 if a pool has lagged this long");
  AddPoolFilter(lag, flags);

  Command& capacity = AddCommand(
      program, flags, "capacity", RunCapacity, "Count desired and ready machines by role and zone",
      "  rollcall capacity\n  rollcall capacity --expect worker=4 --expect infra=3");
  Section counting(capacity, "Options");
  counting.Add("--expect", &flags.expect, "ROLE=N", "Exit 1 unless each cluster has just these")
      .splits_at_commas = true;
  counting.Add("--role", &flags.role, "ROLE", "Only pools of this role");
  counting.Add("--cluster", &flags.cluster, "NAME", "Only this workload cluster");
  AddPoolFilter(capacity, flags);

  for (Command* command : {&wait, &status, &history, &sources, &replay, &lag, &capacity})
    AddOutput(*command, flags);
  for (Command* command : {&wait, &status, &history, &replay}) AddTargets(*command, flags);
  for (Command* command : {&wait, &status, &replay}) AddRequirements(*command, flags);
  for (Command* command : {&wait, &status, &history, &sources, &lag, &capacity})
    AddData(*command, flags);
  Section files(replay, "Where the data comes from");
  AddFiles(files, flags);
  AddPoolLabel(files, flags);
}

void AddQuestionsOfThePast(Command& program, Flags& flags) {
  Command& rollouts = AddCommand(program, flags, "rollouts", RunRollouts,
                                 "Show past and running rollouts, machine by machine",
                                 "  rollcall rollouts --since 12h --server 127.0.0.1:7655\n  "
                                 "rollcall rollouts md/workers -f upgrade.jsonl.gz");
  Command& waits = AddCommand(program, flags, "waits", RunWaits,
                              "Show who waited for what, and what they were told",
                              "  rollcall waits md/workers --since 1d --server 127.0.0.1:7655");
  Command& slice = AddCommand(
      program, flags, "export", RunExport, "Save a target's history for 'rollcall replay'",
      "  rollcall export md/workers --since 2h --to bug.jsonl.gz --server 127.0.0.1:7655");
  for (Command* command : {&rollouts, &waits, &slice})
    Section(*command, "Options")
        .Add("--since", &flags.since, "TIME", "From this time, or this long ago");
  for (Command* command : {&rollouts, &waits}) {
    Section(*command, "Options")
        .Add("--limit", &flags.limit, "N", "Only the latest so many")
        .positive = true;
    AddOutput(*command, flags);
  }
  Section exporting(slice, "Options");
  exporting.Add("--until", &flags.until, "TIME", "Up to this time, or this long ago");
  exporting.Add("--to", &flags.record_to, "FILE",
                "A new file, compressed if it ends in .gz (standard output)");
  for (Command* command : {&rollouts, &waits, &slice}) {
    AddTargets(*command, flags);
    Section data(*command, "Where the data comes from");
    AddService(data, flags);
    if (command != &waits) AddFiles(data, flags);
    if (command != &waits) AddPoolLabel(data, flags);
    AddConnection(*command, flags);
  }
}

}  // namespace rollcall::cli
