#include "clients/cli/backend.h"

#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>

#include "clients/local/local_clients.h"
#include "services/collector/grouping_feed.h"
#include "services/collector/kubernetes/kube_feed.h"
#include "services/collector/polling/polling_feed.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

std::string DescribeOtherContents(const Recording& recording) {
  std::set<std::string> kinds;
  for (const auto& [kind, count] : recording.passed_over) kinds.insert(kind + " (not read)");
  for (const FileEvent& event : recording.events) {
    for (const v1::Record& record : event.put) {
      if (IsPool(record)) continue;
      kinds.insert(record.problem().empty()
                       ? record.kind()
                       : absl::StrCat(record.kind(), " (", record.problem(), ")"));
    }
  }
  return JoinNames({kinds.begin(), kinds.end()});
}

absl::StatusOr<std::vector<std::string>> Normalize(std::vector<std::string> namespaces) {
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

}  // namespace

ClientOptions ClientOptionsOf(const Flags& flags, std::string server) {
  using Transport = ClientOptions::Transport;
  const auto or_else = [&flags](const std::string& flag, const char* variable) {
    return flag.empty() && !flags.plaintext ? Environment(variable) : flag;
  };
  return {.server = std::move(server),
          .transport = flags.plaintext ? Transport::kPlaintext
                                       : (flags.tls ? Transport::kTls : Transport::kAutomatic),
          .ca_file = or_else(flags.tls_ca, "ROLLCALL_TLS_CA"),
          .server_name = flags.tls_server_name,
          .certificate_file = or_else(flags.tls_certificate, "ROLLCALL_TLS_CERT"),
          .key_file = or_else(flags.tls_key, "ROLLCALL_TLS_KEY"),
          .token = Environment("ROLLCALL_TOKEN"),
          .token_file =
              flags.token_file.empty() ? Environment("ROLLCALL_TOKEN_FILE") : flags.token_file};
}

const Clock& RealClock() {
  static const SystemClock clock;
  return clock;
}

absl::StatusOr<std::unique_ptr<Feed>> OpenGkeFeed(const Flags& flags, absl::Duration interval) {
  GkeOptions options{.parents = flags.gke,
                     .credentials = gke::CredentialSearch::FromEnvironment(),
                     .interval = interval};
  if (!flags.gke_endpoint.empty()) options.endpoint = flags.gke_endpoint;
  options.credentials.token_command = flags.gke_token_command;
  options.credentials.token_endpoint = flags.gke_token_endpoint;
  options.credentials.metadata_server = flags.gke_metadata_server;
  if (!flags.gke_interval.empty())
    options.interval = ParseDuration(flags.gke_interval).value_or(absl::ZeroDuration());
  if (options.interval < absl::Milliseconds(100) || options.interval > absl::Minutes(2)) {
    return InvalidArgument(
        "--gke-interval must be from 100ms to 2m, since evidence is stale after 3 minutes");
  }
  return NewGkeFeed(options, RealClock());
}

absl::StatusOr<kube::Config> LoadKubeconfig(const Flags& flags) {
  return kube::LoadConfig(kube::ConfigSearch::FromEnvironment(flags.kubeconfig, flags.context));
}

absl::StatusOr<WatchScope> WatchScopeOf(const Flags& flags) {
  WatchScope watch_scope;
  if (flags.all_namespaces) return watch_scope;
  ASSIGN_OR_RETURN(watch_scope.namespaces, Normalize(flags.namespaces));
  return watch_scope;
}

absl::StatusOr<std::unique_ptr<Playback>> OpenFiles(const Flags& flags,
                                                    std::string* other_contents) {
  std::optional<absl::Time> end;
  if (!flags.now.empty()) {
    const absl::StatusOr<absl::Time> now = ParseTimeOrAge(flags.now, RealClock().Now());
    RETURN_IF_ERROR(Annotate("--now", now.status()));
    end = *now;
  }
  ASSIGN_OR_RETURN(const std::vector<Document> documents, ReadDocuments(flags.files));
  ASSIGN_OR_RETURN(Recording recording, ReadRecording(documents, BuiltinProviders()));
  if (other_contents != nullptr) *other_contents = DescribeOtherContents(recording);
  return Playback::Start(std::move(recording), BuiltinProviders(), RealClock().Now(), end,
                         flags.pool_label);
}

absl::StatusOr<Backend> Backend::Choose(const Flags& flags) {
  Backend backend(flags);
  const bool names_cluster = !flags.kubeconfig.empty() || !flags.context.empty();
  if (absl::c_count(std::array{!flags.server.empty(), !flags.files.empty(), !flags.gke.empty(),
                               names_cluster},
                    true) > 1) {
    return InvalidArgument(
        "the data can come from --server, -f, --gke, or --kubeconfig and --context; choose one");
  }
  // A flag outranks the environment.
  backend.server_ =
      flags.server.empty() && !names_cluster ? Environment("ROLLCALL_SERVER") : flags.server;
  if (!backend.server_.empty()) backend.type_ = Type::kService;
  if (!flags.files.empty()) backend.type_ = Type::kFiles;
  if (!flags.gke.empty()) backend.type_ = Type::kGke;
  if (!flags.now.empty() && backend.type_ != Type::kFiles)
    return InvalidArgument("--now is for files; add -f FILE");
  if (!flags.source.empty() && backend.type_ != Type::kService) {
    return InvalidArgument("--source picks among a service's sources; add --server HOST:PORT");
  }
  if (!flags.pool_label.empty() && backend.type_ == Type::kService)
    return InvalidArgument("with a service, --pool-label belongs to 'rollcall collect'");
  if (backend.type_ == Type::kCluster) {
    ASSIGN_OR_RETURN(backend.config_, LoadKubeconfig(flags));
  }
  return backend;
}

absl::StatusOr<std::unique_ptr<Client>> Backend::Open(std::vector<std::string> namespaces,
                                                      std::vector<KindInfo> targets) {
  if (type_ == Type::kService) return Connect(ClientOptionsOf(*flags_, server_));
  if (type_ == Type::kFiles) {
    ASSIGN_OR_RETURN(std::unique_ptr<Playback> playback, OpenFiles(*flags_, &other_contents_));
    return NewFileClient(std::move(playback), BuiltinProviders());
  }
  if (type_ == Type::kGke) {
    ASSIGN_OR_RETURN(std::unique_ptr<Feed> feed, OpenGkeFeed(*flags_, absl::Seconds(10)));
    return NewDirectClient("gke", std::move(feed), BuiltinProviders(), RealClock());
  }
  WatchScope watch_scope{.targets = std::move(targets),
                         .follows_evidence = true,
                         .default_namespace = flags_->namespaces.empty() ? config_.ns : ""};
  ASSIGN_OR_RETURN(watch_scope.namespaces, Normalize(std::move(namespaces)));
  ASSIGN_OR_RETURN(std::unique_ptr<Feed> feed,
                   NewKubeFeed(config_, std::move(watch_scope), BuiltinProviders(), RealClock()));
  return NewDirectClient(config_.context, WithNodeGroups(std::move(feed), flags_->pool_label),
                         BuiltinProviders(), RealClock());
}

absl::StatusOr<std::unique_ptr<Client>> Backend::Open(const v1::GetVerdictRequest& question) {
  std::set<std::string> namespaces;
  std::vector<KindInfo> targets;
  for (const v1::Target& target : question.targets()) {
    ASSIGN_OR_RETURN(const std::vector<KindInfo> kinds,
                     BuiltinProviders().ResolveKind(target.kind(), target.group()));
    // Waiting would not help: the wrong API is being asked.
    if (is_direct() && kinds[0].in_kubernetes != (type_ == Type::kCluster)) {
      return InvalidArgument(target.kind(),
                             type_ == Type::kGke
                                 ? " is not in the GKE API; drop --gke"
                                 : " is not in a Kubernetes API; add --gke projects/PROJECT");
    }
    const bool left_open = target.namespace_().empty() && !flags_->all_namespaces;
    namespaces.insert(left_open ? config_.ns : target.namespace_());
    targets.insert(targets.end(), kinds.begin(), kinds.end());
  }
  return Open({namespaces.begin(), namespaces.end()}, std::move(targets));
}

}  // namespace rollcall::cli
