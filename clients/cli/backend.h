#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "clients/cli/flags/data_flags.h"
#include "clients/local/local_clients.h"
#include "rollcall/client.h"

namespace rollcall::cli {

// Where a command's data comes from: a service, files, a cloud's API, or else a Kubernetes cluster.
// A cloud's API can be combined with the cluster of a kubeconfig.
class Backend {
 public:
  enum class Type { kService, kFiles, kCloud, kCluster };

  // Validates the flags, and loads the kubeconfig if one is needed. Opens no connection. The flags
  // must outlive the backend.
  static absl::StatusOr<Backend> Choose(const DataFlags& data, const NamespaceFlags& namespaces);

  bool is_direct() const { return type_ == Type::kCloud || type_ == Type::kCluster; }
  Type type() const { return type_; }
  // For a cluster, the kubeconfig's namespace, as with kubectl. Otherwise empty, which means any.
  std::string default_namespace() const { return type_ == Type::kCluster ? config_.ns : ""; }

  // Opens a client for listing pools. A cluster is watched in `namespaces`, where an empty name
  // means all. Other namespaces are watched only where the rules need them.
  absl::StatusOr<std::unique_ptr<Client>> Open(std::vector<std::string> namespaces);
  // Opens a client that reads only what is needed to evaluate the query's targets, and every
  // workload if `reads_workloads` is set.
  absl::StatusOr<std::unique_ptr<Client>> Open(const v1::GetVerdictRequest& query,
                                               bool reads_workloads = false);

  // Call it before Open() if the verdict must hold for a period, whose end needs its own lists.
  void RequireLaterConfirmation() { first_lists_confirm_ = false; }

  // After Open(), lists the kinds in the files that are not pools. Empty if there are none.
  const std::string& other_contents() const { return other_contents_; }

 private:
  Backend(const DataFlags& data, const NamespaceFlags& namespaces)
      : data_(&data), namespaces_(&namespaces) {}

  // Fails if the chosen API can never have this kind, since waiting for it would not help.
  absl::Status CheckKindAvailable(const KindInfo& kind, const std::string& typed_kind) const;
  // `clusters` are the cloud clusters that the targets are in. It is empty if they could be in any.
  absl::StatusOr<std::unique_ptr<Client>> OpenDirect(WatchScope scope,
                                                     std::set<std::string> clusters) const;
  absl::StatusOr<DirectSource> OpenCloud(std::set<std::string> clusters) const;
  absl::StatusOr<DirectSource> OpenCluster(WatchScope scope) const;
  const Providers& providers() const { return data_->kinds.providers(); }
  bool reads_cluster() const {
    return type_ == Type::kCluster || (type_ == Type::kCloud && data_->kubeconfig.given());
  }

  const DataFlags* data_;
  const NamespaceFlags* namespaces_;
  Type type_ = Type::kCluster;
  const CloudFlags* cloud_ = nullptr;
  kube::Config config_;
  bool first_lists_confirm_ = true;
  std::string other_contents_;
};

// Reads the files given with -f. If `other_contents` is not null, it is set to a list of the kinds
// that are not pools.
absl::StatusOr<std::unique_ptr<Playback>> OpenFiles(const DataFlags& data,
                                                    std::string* other_contents = nullptr);

}  // namespace rollcall::cli
