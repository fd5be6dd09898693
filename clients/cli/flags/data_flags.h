#pragma once

// The flags that say where a command's data comes from.

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/str_join.h>

#include "clients/cli/flags/groups.h"
#include "rollcall/client.h"
#include "services/collector/kubernetes/client/kubeconfig.h"
#include "services/collector/kubernetes/subscription.h"
#include "services/providers/common/cloud.h"

namespace rollcall::cli {

inline constexpr const char* kDefaultServiceAddress = "127.0.0.1:7655";

// How to reach a service.
struct ConnectionFlags {
  std::string server;
  std::string token_file;
  std::string ca;
  std::string server_name;
  std::string certificate;
  std::string key;
  bool tls = false;
  bool plaintext = false;

  // Adds all but --server, whose help differs from command to command.
  void AddTo(Command& command);
  // --server, or else ROLLCALL_SERVER. Empty if neither is set.
  std::string Server() const;
  // From the flags, or else the environment.
  ClientOptions ToClientOptions() const;
};

struct KubeconfigFlags {
  std::string path;
  std::string context;

  void AddTo(Section& section);
  bool given() const { return !path.empty() || !context.empty(); }
  absl::StatusOr<kube::Config> Load() const;
};

// The part of a cluster that `collect` or `record` watches.
struct WatchFlags {
  KubeconfigFlags kubeconfig;
  NamespaceFlags namespaces;

  void AddTo(Command& command);
  absl::StatusOr<WatchScope> ToWatchScope() const;
};

// The flags of one cloud, which its provider declares.
struct CloudFlags {
  const Cloud* cloud = nullptr;
  CloudRequest request;
  std::string interval;

  std::string flag() const { return "--" + cloud->name; }
  absl::StatusOr<absl::Duration> Interval(absl::Duration default_interval) const;
};

// The flags of every cloud.
struct AllCloudFlags {
  std::list<CloudFlags> clouds;

  void AddTo(Command& command);
  // Those whose --NAME was given.
  std::vector<const CloudFlags*> Given() const;
  // "--a, --b, ", to go inside a list in a message.
  std::string FlagList() const;
};

// The user's own pool kinds.
struct KindFlags {
  std::vector<std::string> files;

  // The files are read once the command line has been parsed.
  void AddTo(Command& command, Section& section);
  // The built-in providers, with those kinds.
  const Providers& providers() const;

 private:
  std::shared_ptr<const Providers> providers_;
};

// Everywhere that a command may read from. Backend chooses among them.
struct DataFlags {
  ConnectionFlags service;
  std::vector<std::string> sources;
  std::vector<std::string> files;
  std::string now;
  KubeconfigFlags kubeconfig;
  std::string pool_label;
  KindFlags kinds;
  AllCloudFlags clouds;

  // For a command about the present, which can read anything.
  void AddAll(Command& command);
  // These are for commands about the past, which clusters and clouds do not keep.
  void AddService(Command& command);
  void AddFiles(Command& command);

  // The values of --source, in the form that a request takes.
  std::string source() const { return absl::StrJoin(sources, ","); }

  // Whether the command reads a cluster or a cloud itself.
  bool IsDirect() const {
    return files.empty() &&
           (service.Server().empty() || kubeconfig.given() || !clouds.Given().empty());
  }

  // The value of a flag that takes a time, or an age relative to --now. Nothing if it is empty.
  absl::StatusOr<std::optional<absl::Time>> ParseTime(const char* flag,
                                                      const std::string& value) const;
};

void AddPoolLabel(Section& section, std::string& pool_label);

// Sorted and without repeats. Empty, which means all, if any name is empty.
absl::StatusOr<std::vector<std::string>> NormalizeNamespaces(std::vector<std::string> namespaces);

const Clock& RealClock();

}  // namespace rollcall::cli
