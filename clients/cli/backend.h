#pragma once

#include <memory>
#include <string>
#include <vector>

#include "clients/cli/flags.h"
#include "clients/local/playback.h"
#include "rollcall/client.h"
#include "services/collector/kubernetes/client/kubeconfig.h"
#include "services/collector/kubernetes/subscription.h"

namespace rollcall::cli {

// Where a question's data comes from: a service, files, GKE, or else the cluster itself.
class Backend {
 public:
  enum class Type { kService, kFiles, kGke, kCluster };

  // Checks the flags, and loads the kubeconfig if one is needed. Contacts nothing.
  static absl::StatusOr<Backend> Choose(const Flags& flags);

  bool is_direct() const { return type_ == Type::kGke || type_ == Type::kCluster; }
  Type type() const { return type_; }
  // The kubeconfig's for a cluster, as with kubectl. Otherwise empty, which means any.
  std::string default_namespace() const { return type_ == Type::kCluster ? config_.ns : ""; }

  // A cluster is watched in `namespaces`, where an empty name means all, and elsewhere only as far
  // as the rules need. With `targets`, only for their rules.
  absl::StatusOr<std::unique_ptr<Client>> Open(std::vector<std::string> namespaces,
                                               std::vector<KindInfo> targets = {});
  absl::StatusOr<std::unique_ptr<Client>> Open(const v1::GetVerdictRequest& question);

  // After Open(), says what the files hold that is not a pool. Empty if nothing.
  const std::string& other_contents() const { return other_contents_; }

 private:
  explicit Backend(const Flags& flags) : flags_(&flags) {}

  const Flags* flags_;
  Type type_ = Type::kCluster;
  std::string server_;
  kube::Config config_;
  std::string other_contents_;
};

// How to reach `server`, by the flags and else the environment.
ClientOptions ClientOptionsOf(const Flags& flags, std::string server);

// The files of -f, ready to be played.
absl::StatusOr<std::unique_ptr<Playback>> OpenFiles(const Flags& flags,
                                                    std::string* other_contents = nullptr);

// The feed that --gke asks for. It polls every `interval` unless --gke-interval says otherwise.
absl::StatusOr<std::unique_ptr<Feed>> OpenGkeFeed(const Flags& flags, absl::Duration interval);

absl::StatusOr<kube::Config> LoadKubeconfig(const Flags& flags);

// What a collector or recorder is to watch.
absl::StatusOr<WatchScope> WatchScopeOf(const Flags& flags);

const Clock& RealClock();

}  // namespace rollcall::cli
