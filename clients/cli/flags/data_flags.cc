#include "clients/cli/flags/data_flags.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>

#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"

namespace rollcall::cli {
namespace {

constexpr const char* kDataHeading = "Where the data comes from";

void AddServiceFlags(Section& section, DataFlags& data) {
  section.Add("--server", &data.service.server, "HOST:PORT",
              "Ask a service; separate replicas with commas (or set ROLLCALL_SERVER)");
  section.Add("--source", &data.sources, "GLOB",
              "With a service, use only these sources; may be repeated");
}

void AddFileFlags(Command& command, Section& section, DataFlags& data) {
  section.Add("-f,--file", &data.files, "FILE",
              "Read YAML, JSON, a recording or a directory; - is standard input");
  section.Add("--now", &data.now, "TIME", "With -f, treat this as the current time");
  AddPoolLabel(section, data.pool_label);
  data.kinds.AddTo(command, section);
}

}  // namespace

void ConnectionFlags::AddTo(Command& command) {
  Section section(command, "Connecting to a service (with TLS, unless it is on loopback)");
  section.Add("--token-file", &token_file, "FILE",
              "Read the token from this file (or set ROLLCALL_TOKEN)");
  section.Add("--tls-ca", &ca, "FILE", "The CA that signed the service's certificate");
  section.Add("--tls-server-name", &server_name, "NAME",
              "The name to expect in that certificate, if not the host");
  section.Add("--tls-cert", &certificate, "FILE", "A client certificate");
  section.Add("--tls-key", &key, "FILE", "The client certificate's private key");
  section.Switch("--tls", &tls, "Use TLS on loopback too");
  section.Switch("--plaintext", &plaintext, "Do not use TLS").overrides = {
      "--tls", "--tls-ca", "--tls-cert", "--tls-key", "--tls-server-name"};
  command.checks.emplace_back([this] {
    return tls && plaintext ? InvalidArgument("--plaintext excludes --tls; remove one")
                            : absl::OkStatus();
  });
}

std::string ConnectionFlags::Server() const {
  return server.empty() ? Environment("ROLLCALL_SERVER") : server;
}

ClientOptions ConnectionFlags::ToClientOptions() const {
  using Transport = ClientOptions::Transport;
  const auto or_variable = [this](const std::string& flag, const char* variable) {
    return flag.empty() && !plaintext ? Environment(variable) : flag;
  };
  return {.server = Server(),
          .transport =
              plaintext ? Transport::kPlaintext : (tls ? Transport::kTls : Transport::kAutomatic),
          .ca_file = or_variable(ca, "ROLLCALL_TLS_CA"),
          .server_name = server_name,
          .certificate_file = or_variable(certificate, "ROLLCALL_TLS_CERT"),
          .key_file = or_variable(key, "ROLLCALL_TLS_KEY"),
          .token = Environment("ROLLCALL_TOKEN"),
          .token_file = token_file.empty() ? Environment("ROLLCALL_TOKEN_FILE") : token_file};
}

void KubeconfigFlags::AddTo(Section& section) {
  section.Add("--kubeconfig", &path, "FILE", "The kubeconfig to read the cluster with");
  section.Add("--context", &context, "NAME", "The kubeconfig context to use");
}

absl::StatusOr<kube::Config> KubeconfigFlags::Load() const {
  return kube::LoadConfig(kube::ConfigSearch::FromEnvironment(path, context));
}

void WatchFlags::AddTo(Command& command) {
  Section section(command, "What to watch (by default, the cluster that kubectl would use)");
  kubeconfig.AddTo(section);
  Option& only = section.Add("-n,--namespace", &namespaces.names, "NAME",
                             "Only this namespace; may be repeated");
  only.splits_at_commas = true;
  only.overrides = {"--all-namespaces"};
  section.Switch("-A,--all-namespaces", &namespaces.all, "Every namespace (the default)");
}

absl::StatusOr<WatchScope> WatchFlags::ToWatchScope() const {
  WatchScope scope;
  if (namespaces.all) return scope;
  ASSIGN_OR_RETURN(scope.namespaces, NormalizeNamespaces(namespaces.names));
  return scope;
}

absl::StatusOr<absl::Duration> CloudFlags::Interval(absl::Duration default_interval) const {
  if (interval.empty()) return default_interval;
  const absl::Duration parsed = ParseDuration(interval).value_or(absl::ZeroDuration());
  if (parsed >= absl::Milliseconds(100) && parsed <= absl::Minutes(2)) return parsed;
  return InvalidArgument(
      flag(), "-interval must be from 100ms to 2m, since evidence is stale after 3 minutes");
}

void AllCloudFlags::AddTo(Command& command) {
  for (const Cloud& cloud : BuiltinClouds()) {
    CloudFlags& flags = clouds.emplace_back(CloudFlags{&cloud});
    Section section(command, cloud.title);
    section
        .Add(flags.flag(), &flags.request.scopes, cloud.scope_format,
             absl::StrCat("Poll the ", cloud.title, " API; may be repeated"))
        .splits_at_commas = true;
    section.Add(
        flags.flag() + "-interval", &flags.interval, "DURATION",
        absl::StrCat("Time between polls (default ", absl::FormatDuration(cloud.direct_interval),
                     "; for a collector, ", absl::FormatDuration(cloud.collector_interval), ")"));
    for (const Cloud::Flag& flag : cloud.flags) {
      if (flag.placeholder.empty()) {
        section.Switch(flag.name, &flags.request.switches[flag.name], flag.help);
        continue;
      }
      const Option::Field field = flag.repeated
                                      ? Option::Field(&flags.request.repeated_values[flag.name])
                                      : &flags.request.values[flag.name];
      section.Add(flag.name, field, flag.placeholder, flag.help);
    }
  }
}

std::vector<const CloudFlags*> AllCloudFlags::Given() const {
  std::vector<const CloudFlags*> given;
  for (const CloudFlags& flags : clouds) {
    if (!flags.request.scopes.empty()) given.push_back(&flags);
  }
  return given;
}

std::string AllCloudFlags::FlagList() const {
  std::string list;
  for (const CloudFlags& flags : clouds) absl::StrAppend(&list, flags.flag(), ", ");
  return list;
}

void KindFlags::AddTo(Command& command, Section& section) {
  section.Add("--kinds", &files, "FILE", "Also read the pool kinds that this file defines");
  command.checks.emplace_back([this]() -> absl::Status {
    if (files.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(providers_, ProvidersWithKinds(files));
    return absl::OkStatus();
  });
}

const Providers& KindFlags::providers() const {
  return providers_ != nullptr ? *providers_ : BuiltinProviders();
}

void DataFlags::AddAll(Command& command) {
  Section section(command,
                  absl::StrCat(kDataHeading, " (by default, the cluster that kubectl would use)"));
  AddServiceFlags(section, *this);
  AddFileFlags(command, section, *this);
  kubeconfig.AddTo(section);
  service.AddTo(command);
  clouds.AddTo(command);
}

void DataFlags::AddService(Command& command) {
  Section section(command, kDataHeading);
  AddServiceFlags(section, *this);
  service.AddTo(command);
}

void DataFlags::AddFiles(Command& command) {
  Section section(command, kDataHeading);
  AddFileFlags(command, section, *this);
}

absl::StatusOr<std::optional<absl::Time>> DataFlags::ParseTime(const char* flag,
                                                               const std::string& value) const {
  if (value.empty()) return std::nullopt;
  const absl::Time real_now = RealClock().Now();
  const absl::StatusOr<absl::Time> time = ParseTimeOrAge(
      value, now.empty() ? real_now : ParseTimeOrAge(now, real_now).value_or(real_now));
  RETURN_IF_ERROR(Annotate(flag, time.status()));
  return *time;
}

void AddPoolLabel(Section& section, std::string& pool_label) {
  section.Add("--pool-label", &pool_label, "KEY", "Group Nodes into node groups by this label");
}

absl::StatusOr<std::vector<std::string>> NormalizeNamespaces(std::vector<std::string> namespaces) {
  for (const std::string& ns : namespaces) {
    const auto allowed = [](char c) {
      return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
    };
    if (!absl::c_all_of(ns, allowed))
      return InvalidArgument("'", ns, "' is not a namespace; they have only a-z, 0-9 and -");
  }
  if (absl::c_linear_search(namespaces, "")) namespaces.clear();
  absl::c_sort(namespaces);
  namespaces.erase(std::unique(namespaces.begin(), namespaces.end()), namespaces.end());
  return namespaces;
}

const Clock& RealClock() {
  static const SystemClock clock;
  return clock;
}

}  // namespace rollcall::cli
