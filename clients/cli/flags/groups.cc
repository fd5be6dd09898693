#include "clients/cli/flags/groups.h"

#include <absl/algorithm/container.h>

#include "services/common/status_macros.h"

namespace rollcall::cli {

void OutputFlags::AddTo(Command& command, const std::vector<std::string>& others) {
  std::vector<std::string> formats = {"json"};
  formats.insert(formats.end(), others.begin(), others.end());
  std::string list;
  for (const std::string& each : formats)
    absl::StrAppend(&list, &each == &formats.back() ? " or " : ", ", each);
  Section(command).Add("-o,--output", &format, "FORMAT", "text (the default)" + list);
  command.checks.emplace_back([this, formats, list] {
    if (format == "text" || absl::c_linear_search(formats, format)) return absl::OkStatus();
    return InvalidArgument("-o takes text", list, ", not '", format, "'");
  });
}

absl::StatusOr<std::string> NamespaceFlags::Single() const {
  if (names.size() > 1)
    return InvalidArgument("-n can be given once; write other targets as KIND/NAMESPACE/NAME");
  return all || names.empty() ? "" : names[0];
}

void TargetFlags::AddTo(Command& command) {
  Section(command).Operand("TARGET", &words, "KIND/NAME, or KIND followed by names, -l or --all");
  Section section(command, "Targets");
  section.Add("-n,--namespace", &namespaces.names, "NAME",
              "The targets' namespace, or their cloud project or account");
  section.Add("--location", &location, "NAME", "The zone or region of a cloud's cluster");
  section.Switch("-A,--all-namespaces", &namespaces.all, "Look in every namespace");
  section.Add("-l,--selector", &selector, "SELECTOR", "Select targets by label");
  section.Switch("--all", &all, "Select every object of the kind");
}

void RequirementFlags::AddTo(Command& command) {
  Section section(command, "Requirements");
  section.Add("--for", &goal, "GOAL", "ready (the default), rolled-out or deleted");
  section.Add("--version", &version, "VERSION", "Every machine runs this version, such as 1.32");
  section.Add("--generation", &generation, "N", "The target has reached this generation");
  section.Add("--uid", &uid, "UID", "The target has this uid");
  section.Add("--annotation", &annotations, "KEY=VALUE", "The target has this annotation");
  section.Add("--max-outdated", &max_outdated, "N|N%", "Allow this many outdated machines");
  section.Add("--min-ready", &min_ready, "N", "At least this many machines are ready in total");
  section.Add("--min-sources", &min_sources, "N", "At least this many sources have a match");
  section.Add("--ready-for", &ready_for, "DURATION",
              "The stored history shows that the requirements have been met for this long");
  AddFilters(section);
  section.Add("--stall-after", &stall_after, "DURATION",
              "Report STALLED after this long without progress (default 15m)");
  section.Add("--no-taint", &no_taints, "KEY", "No Node has this taint");
  section.Add("--node-label", &node_labels, "KEY[=VALUE]", "Every Node has this label");
  section.Add("--node-condition", &node_conditions, "TYPE=STATUS",
              "Every Node reports this condition");
  section.Add("--daemonset", &daemon_sets, "NAMESPACE/NAME",
              "Every Node that it should run on has a ready, current pod of it");
  section.Switch("--workloads", &workloads,
                 "Every workload that was available when the rollout began is available again");
  section.Add("--change-within", &change_within, "DURATION",
              "Give up if the required version, generation or annotation has not arrived by then");
}

void RequirementFlags::AddFilters(Section& section) {
  section.Add("--exclude", &exclude, "KIND/NAME", "Leave out this object");
  section.Add("--role", &role, "ROLE", "Only pools with this role, such as worker");
  section.Add("--ignore", &ignore, "CODE", "Treat this blocker as a warning").splits_at_commas =
      true;
  section.Add("--block-on", &block_on, "CODE", "Treat this warning as a blocker").splits_at_commas =
      true;
}

void ReportFlags::AddTo(Section& section) {
  section.Add("--junit", &junit, "FILE", "Write the outcome as a JUnit report");
  section.Add("--summary", &summary, "FILE",
              "Append the outcome as Markdown, for example to $GITHUB_STEP_SUMMARY");
}

void PoolFilterFlags::AddTo(Command& command) {
  Section section(command);
  section.Add("-n,--namespace", &namespaces.names, "NAME",
              "Only this namespace, or cloud project or account");
  section.Switch("-A,--all-namespaces", &namespaces.all, "Every namespace (the default)");
  section.Add("-l,--selector", &selector, "SELECTOR", "Only pools with these labels");
}

void AddSince(Command& command, std::string& since) {
  Section(command).Add("--since", &since, "TIME", "Start at this time, or this long ago");
}

void PeriodFlags::AddTo(Command& command) {
  AddSince(command, since);
  Section(command).Add("--until", &until, "TIME", "Stop before this time, or this long ago");
}

Option& AddNotify(Section& section, std::string& routes_file, std::string& external_url) {
  Option& notify =
      section.Add("--notify", &routes_file, "FILE", "A YAML file of routes for notifications");
  section.Add("--external-url", &external_url, "URL", "The dashboard's address, for links to it");
  return notify;
}

void AddLimit(Command& command, int& limit) {
  Section(command).Add("--limit", &limit, "N", "Show only the latest N").positive = true;
}

void AddSupportDates(Section& section, std::string& path) {
  section.Add("--support-dates", &path, "FILE", "Add or override the dates on which support ends");
}

void AddDatabase(Command& command, std::string& database) {
  Option& option = Section(command).Add("--db", &database, "FILE|URL",
                                        "The service's database (or set ROLLCALL_DB)");
  option.required = option.is_setting = true;
}

}  // namespace rollcall::cli
