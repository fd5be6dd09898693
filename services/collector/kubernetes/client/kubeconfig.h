#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "services/common/files.h"
#include "services/common/http/client.h"

namespace rollcall::kube {

struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> arguments;    // The command first.
  std::vector<std::string> environment;  // "NAME=value".
  std::string install_hint;
  std::string interactive_mode;
  bool provide_cluster_info = false;
  std::string cluster_config;  // The cluster entry's exec extension, as JSON.
};

// One context of a kubeconfig, with its paths resolved. It contains secrets; never log it.
struct Config {
  std::string context;
  std::string ns = "default";
  std::string server;  // May include a path. Has no trailing slash.
  ConnectionOptions connection;

  std::string token;
  // For the oidc auth-provider, reads the ID token again. kubectl refreshes it in the kubeconfig.
  bool uses_oidc = false;
  std::function<std::optional<std::string>()> reread_token;
  // These files are reread periodically, because their contents are rotated.
  std::string token_file;
  std::string client_certificate_file;
  std::string client_key_file;
  std::string basic_auth;  // "user:password".
  std::optional<ExecPlugin> exec;
  std::vector<std::string> impersonation;  // As headers.
};

// Where to search for a kubeconfig. FromEnvironment() returns what kubectl would use.
struct ConfigSearch {
  std::string explicit_path;  // Must exist, and is used alone.
  std::string context;        // Overrides current-context.
  std::string path_list;      // $KUBECONFIG.
  std::string home;
  std::string service_host;  // Set inside a pod.
  std::string service_port;
  std::string pod_namespace;
  std::string service_account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
  std::function<absl::StatusOr<std::string>(const std::string& path)> read_file = ReadTextFile;

  static ConfigSearch FromEnvironment(std::string explicit_path, std::string context);
};

// Falls back on the pod's service account if there is no kubeconfig, or it selects nothing. Any
// failure is INVALID_ARGUMENT, and names the file.
absl::StatusOr<Config> LoadConfig(const ConfigSearch& search);

}  // namespace rollcall::kube
