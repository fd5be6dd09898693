#pragma once

#include <memory>
#include <string>
#include <vector>

#include "clients/cli/flags/data_flags.h"
#include "clients/local/playback.h"
#include "rollcall/client.h"

namespace rollcall::cli {

// Where a command's data comes from: a service, files, a cloud's API, or else a Kubernetes cluster.
class Backend {
 public:
  enum class Type { kService, kFiles, kCloud, kCluster };

  // Checks the flags, and loads the kubeconfig if one is needed. Contacts nothing. The flags must
  // outlive the backend.
  static absl::StatusOr<Backend> Choose(const DataFlags& data, const NamespaceFlags& namespaces);

  bool is_direct() const { return type_ == Type::kCloud || type_ == Type::kCluster; }
  Type type() const { return type_; }
  // For a cluster, the kubeconfig's namespace, as with kubectl. Otherwise empty, which means any.
  std::string default_namespace() const { return type_ == Type::kCluster ? config_.ns : ""; }

  // A client for lists of pools. A cluster is watched in `namespaces`, where an empty name means
  // all, and in others only as far as the rules need.
  absl::StatusOr<std::unique_ptr<Client>> Open(std::vector<std::string> namespaces);
  // A client that reads only what the rules for the query's targets need.
  absl::StatusOr<std::unique_ptr<Client>> Open(const v1::GetVerdictRequest& query);

  // After Open(), describes what the files hold apart from pools. Empty if nothing.
  const std::string& other_contents() const { return other_contents_; }

 private:
  Backend(const DataFlags& data, const NamespaceFlags& namespaces)
      : data_(&data), namespaces_(&namespaces) {}

  // Fails if the chosen API can never have this kind, since waiting for it would not help.
  absl::Status CheckServes(const KindInfo& kind, const std::string& typed) const;
  absl::StatusOr<std::unique_ptr<Client>> OpenCloud(std::vector<v1::Target> targets) const;
  absl::StatusOr<std::unique_ptr<Client>> OpenCluster(std::vector<std::string> namespaces,
                                                      std::vector<KindInfo> kinds) const;

  const DataFlags* data_;
  const NamespaceFlags* namespaces_;
  Type type_ = Type::kCluster;
  const CloudFlags* cloud_ = nullptr;
  kube::Config config_;
  std::string other_contents_;
};

// The files of -f, ready to be played.
absl::StatusOr<std::unique_ptr<Playback>> OpenFiles(const DataFlags& data,
                                                    std::string* other_contents = nullptr);

}  // namespace rollcall::cli
