#pragma once

// Flags that several commands take. A command's options struct has the groups that it needs.

#include <string>
#include <vector>

#include "clients/cli/flags/command.h"

namespace rollcall::cli {

struct OutputFlags {
  std::string format = "text";

  // `others` are the formats that the command has besides text and json.
  void AddTo(Command& command, const std::vector<std::string>& others = {});
  bool json() const { return format == "json"; }
};

struct NamespaceFlags {
  std::vector<std::string> names;
  bool all = false;

  // The one namespace given with -n. Empty if there is none, and with -A.
  absl::StatusOr<std::string> Single() const;
};

// Which objects a command is about.
struct TargetFlags {
  std::vector<std::string> words;
  NamespaceFlags namespaces;
  std::string location;
  std::string selector;
  bool all = false;

  void AddTo(Command& command);
};

// What is required of the targets.
struct RequirementFlags {
  std::string goal = "ready";
  std::string version;
  int64_t generation = 0;
  std::string uid;
  std::vector<std::string> annotations;
  std::string max_outdated;
  int min_ready = 0;
  int min_sources = 0;
  std::vector<std::string> exclude;
  std::string role;
  std::vector<std::string> ignore;
  std::vector<std::string> block_on;
  std::string stall_after;
  std::vector<std::string> no_taints;
  std::vector<std::string> node_labels;
  std::vector<std::string> node_conditions;
  std::vector<std::string> daemon_sets;
  bool workloads = false;
  std::string change_within;
  std::string ready_for;

  void AddTo(Command& command);
  // Adds only the flags that choose pools and reason codes.
  void AddFilters(Section& section);
  friend bool operator==(const RequirementFlags&, const RequirementFlags&) = default;
};

// The files that a gate writes for a CI system.
struct ReportFlags {
  std::string junit;
  std::string summary;

  void AddTo(Section& section);
};

// Which pools a list has.
struct PoolFilterFlags {
  NamespaceFlags namespaces;
  std::string selector;

  void AddTo(Command& command);
};

// A period of the past. Either end may be empty.
struct PeriodFlags {
  std::string since;
  std::string until;

  void AddTo(Command& command);
};

// Adds --since.
void AddSince(Command& command, std::string& since);

// Adds --limit. It stays 0 unless given.
void AddLimit(Command& command, int& limit);
// Adds --support-dates.
void AddSupportDates(Section& section, std::string& path);
// Adds --notify and --external-url, and returns the former.
Option& AddNotify(Section& section, std::string& routes_file, std::string& external_url);
// Adds --db, for a command that works on a service's database.
void AddDatabase(Command& command, std::string& database);

}  // namespace rollcall::cli
