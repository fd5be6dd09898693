#include "services/collector/kubernetes/client/kubeconfig.h"

#include <filesystem>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/documents.h"
#include "services/common/files.h"
#include "services/common/json.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::kube {
namespace {

namespace fs = std::filesystem;

// A named cluster, user or context, with the file that its relative paths are resolved against.
struct Entry {
  const ConfigSearch* search = nullptr;
  std::string file;
  std::string json;

  std::string Resolve(const std::string& path) const {
    return path.empty() ? "" : (fs::absolute(file).parent_path() / path).string();
  }
};

struct Merged {
  std::string current_context;
  // By section ("cluster", "user" or "context"), and then by name.
  std::map<std::string, std::map<std::string, Entry>> entries;
};

bool Exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// If several files define a name, the first one's entry is used in full.
absl::Status Merge(const Json& config, const Entry& origin, Merged& merged) {
  if (config.IsArray()) {
    for (const Json& item : config.Items()) RETURN_IF_ERROR(Merge(item, origin, merged));
    return absl::OkStatus();
  }
  if (!config.IsObject() || (config["kind"].exists() && config["kind"].String() != "Config"))
    return InvalidArgument("it is not a kubeconfig");
  if (merged.current_context.empty()) merged.current_context = config["current-context"].String();
  for (const std::string section : {"cluster", "user", "context"}) {
    for (const Json& item : config[section + "s"].Items()) {
      merged.entries[section].try_emplace(
          item["name"].String(), Entry{origin.search, origin.file, item[section].Serialize()});
    }
  }
  return absl::OkStatus();
}

// Several kubeconfigs in one file are merged like several files.
absl::Status MergeFile(const ConfigSearch& search, const std::string& path, bool may_be_empty,
                       Merged& merged) {
  const absl::StatusOr<std::string> text = search.read_file(path);
  RETURN_IF_ERROR(Annotate(path, text.status()));
  if (may_be_empty && absl::StripAsciiWhitespace(*text).empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Document> documents, SplitDocuments(path, *text));
  JsonParser parser;
  for (const Document& document : documents) {
    const absl::StatusOr<Json> config = parser.Parse(document.json);
    RETURN_IF_ERROR(
        Annotate(path, config.ok() ? Merge(*config, {&search, path}, merged) : config.status()));
    if (const std::string mismatch = parser.TakeMismatch(); !mismatch.empty())
      return InvalidArgument(path, ": ", mismatch);
  }
  return absl::OkStatus();
}

// PEM text that is given either inline, in base64, or as a file.
absl::StatusOr<std::string> ReadPem(const Entry& entry, const Json& json,
                                    const std::string& field) {
  const std::string data = json[field + "-data"].String();
  const std::string path = entry.Resolve(json[field].String());
  if (data.empty() && path.empty()) return "";
  std::string pem;
  if (data.empty()) {
    const absl::StatusOr<std::string> text = entry.search->read_file(path);
    RETURN_IF_ERROR(Annotate(absl::StrCat(field, " ", path), text.status()));
    pem = *text;
  } else if (!absl::Base64Unescape(data, &pem)) {
    return InvalidArgument(field, "-data is not base64");
  }
  if (!absl::StrContains(pem, "-----BEGIN")) return InvalidArgument(field, " is not in PEM format");
  return pem;
}

absl::Status ReadCluster(const Entry& entry, const Json& cluster, Config& config) {
  config.server = std::string(absl::StripSuffix(cluster["server"].String(), "/"));
  if (!absl::StrContains(config.server, "://")) config.server.insert(0, "https://");
  if (!Url::Parse(config.server))
    return InvalidArgument("server is not a URL like https://HOST:6443");
  ConnectionOptions& connection = config.connection;
  ASSIGN_OR_RETURN(connection.ca, ReadPem(entry, cluster, "certificate-authority"));
  connection.skip_verification = cluster["insecure-skip-tls-verify"].Bool();
  if (connection.skip_verification && !connection.ca.empty()) {
    return InvalidArgument(
        "it has both a certificate authority and insecure-skip-tls-verify; remove one");
  }
  connection.server_name = cluster["tls-server-name"].String();
  connection.compress = !cluster["disable-compression"].Bool();
  if (std::string proxy = cluster["proxy-url"].String(); !proxy.empty()) {
    // kubectl lets a SOCKS proxy resolve names, which libcurl spells socks5h.
    if (absl::StartsWith(proxy, "socks5://")) {
      proxy.insert(6, "h");
    } else if (!Url::Parse(proxy)) {
      return InvalidArgument("proxy-url must begin with http://, https:// or socks5://");
    }
    connection.proxy = std::move(proxy);
  }
  for (const Json& extension : cluster["extensions"].Items()) {
    if (!config.exec || extension["name"].String() != "client.authentication.k8s.io/exec") continue;
    config.exec->cluster_config = extension["extension"].Serialize();
  }
  return absl::OkStatus();
}

absl::StatusOr<ExecPlugin> ReadExec(const Entry& entry, const Json& exec) {
  const std::string command = exec["command"].String();
  ExecPlugin plugin{
      .api_version = exec["apiVersion"].String(),
      .arguments = {absl::StrContains(command, '/') ? entry.Resolve(command) : command},
      .install_hint = exec["installHint"].String(),
      .interactive_mode = exec["interactiveMode"].String(),
      .provide_cluster_info = exec["provideClusterInfo"].Bool()};
  if (command.empty()) return InvalidArgument("exec has no command");
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    return InvalidArgument("exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1");
  }
  for (const Json& argument : exec["args"].Items()) plugin.arguments.push_back(argument.String());
  for (const Json& variable : exec["env"].Items()) {
    plugin.environment.push_back(
        absl::StrCat(variable["name"].String(), "=", variable["value"].String()));
  }
  return plugin;
}

void ReadImpersonation(const Json& user, std::vector<std::string>& headers) {
  const auto add = [&headers](absl::string_view name, const Json& value) {
    if (!value.String().empty())
      headers.push_back(absl::StrCat("Impersonate-", name, ": ", value.String()));
  };
  add("User", user["as"]);
  add("Uid", user["as-uid"]);
  for (const Json& group : user["as-groups"].Items()) add("Group", group);
  for (const auto& [key, values] : user["as-user-extra"].Fields()) {
    for (const Json& value : values.Items()) add("Extra-" + UrlEscape(key), value);
  }
}

absl::Status ReadUser(const Entry& entry, const Json& user, Config& config) {
  config.token = std::string(absl::StripAsciiWhitespace(user["token"].String()));
  if (const Json provider = user["auth-provider"]; provider.exists() && config.token.empty()) {
    if (provider["name"].String() != "oidc")
      return InvalidArgument("the auth-provider '", Excerpt(provider["name"].String(), 40),
                             "' is no longer supported; switch to the provider's exec plugin");
    config.uses_oidc = true;
    config.token = provider["config"]["id-token"].String();
    if (config.token.empty())
      return InvalidArgument("its auth-provider has no id-token; run kubectl once to get one");
  }
  config.token_file = entry.Resolve(user["tokenFile"].String());
  if (!config.token_file.empty() && config.token.empty()) {
    RETURN_IF_ERROR(Annotate("tokenFile " + config.token_file,
                             entry.search->read_file(config.token_file).status()));
  }
  ConnectionOptions& connection = config.connection;
  ASSIGN_OR_RETURN(connection.client_certificate, ReadPem(entry, user, "client-certificate"));
  ASSIGN_OR_RETURN(connection.client_key, ReadPem(entry, user, "client-key"));
  if (connection.client_certificate.empty() != connection.client_key.empty()) {
    return InvalidArgument("it needs both a client certificate and its key, or neither");
  }
  if (!user["client-certificate-data"].exists() && !user["client-key-data"].exists()) {
    config.client_certificate_file = entry.Resolve(user["client-certificate"].String());
    config.client_key_file = entry.Resolve(user["client-key"].String());
  }
  if (const std::string name = user["username"].String(); !name.empty()) {
    config.basic_auth = absl::StrCat(name, ":", user["password"].String());
  }
  const bool has_static =
      !config.token.empty() || !config.token_file.empty() || !connection.client_key.empty();
  if (user["exec"].exists() && !has_static) {
    ASSIGN_OR_RETURN(config.exec, ReadExec(entry, user["exec"]));
  }
  ReadImpersonation(user, config.impersonation);
  return absl::OkStatus();
}

template <typename Read>
absl::Status ReadEntry(Merged& merged, const std::string& section, const std::string& name,
                       const Read& read) {
  const auto found = merged.entries[section].find(name);
  if (found == merged.entries[section].end()) {
    std::vector<std::string> names;
    for (const auto& [known, entry] : merged.entries[section]) names.push_back(known);
    return InvalidArgument("there is no ", section, " named '", name, "'",
                           names.empty() ? "" : "; available: " + JoinNames(names));
  }
  JsonParser parser;
  ASSIGN_OR_RETURN(const Json json, parser.Parse(found->second.json));
  absl::Status status = read(found->second, json);
  if (const std::string mismatch = parser.TakeMismatch(); !mismatch.empty())
    status = InvalidArgument(mismatch);
  return Annotate(absl::StrCat(section, " ", name), status);
}

bool IsInPod(const ConfigSearch& search) {
  return !search.service_host.empty() && !search.service_port.empty();
}

std::string DefaultNamespace(const ConfigSearch& search) {
  const std::string& directory = search.service_account_directory;
  if (!IsInPod(search) || !Exists(directory + "/token")) return "default";
  if (!search.pod_namespace.empty()) return search.pod_namespace;
  const std::string ns(
      absl::StripAsciiWhitespace(ReadTextFile(directory + "/namespace").value_or("")));
  return ns.empty() ? "default" : ns;
}

absl::StatusOr<Config> SelectContext(Merged& merged, const ConfigSearch& search) {
  Config config{.context = search.context.empty() ? merged.current_context : search.context,
                .ns = DefaultNamespace(search)};
  if (config.context.empty())
    return InvalidArgument("it has no current-context; choose one with --context");
  std::string cluster;
  std::string user;
  RETURN_IF_ERROR(
      ReadEntry(merged, "context", config.context, [&](const Entry&, const Json& context) {
        cluster = context["cluster"].String();
        user = context["user"].String();
        if (const std::string ns = context["namespace"].String(); !ns.empty()) config.ns = ns;
        return absl::OkStatus();
      }));
  // As with kubectl, a user that is not defined is anonymous.
  if (merged.entries["user"].contains(user)) {
    RETURN_IF_ERROR(ReadEntry(merged, "user", user, [&](const Entry& entry, const Json& json) {
      return ReadUser(entry, json, config);
    }));
  }
  RETURN_IF_ERROR(ReadEntry(merged, "cluster", cluster, [&](const Entry& entry, const Json& json) {
    return ReadCluster(entry, json, config);
  }));
  return config;
}

absl::StatusOr<Config> InCluster(const ConfigSearch& search) {
  const std::string& directory = search.service_account_directory;
  const bool is_ipv6 = absl::StrContains(search.service_host, ':');
  Config config{.context = "in-cluster",
                .ns = DefaultNamespace(search),
                .server = absl::StrCat("https://", is_ipv6 ? "[" : "", search.service_host,
                                       is_ipv6 ? "]" : "", ":", search.service_port),
                .token_file = directory + "/token"};
  const absl::StatusOr<std::string> ca = ReadTextFile(directory + "/ca.crt");
  if (!ca.ok() || !Exists(config.token_file)) {
    return InvalidArgument("this pod has no service account in ", directory,
                           "; mount one, or pass --kubeconfig");
  }
  config.connection.ca = *ca;

  return config;
}

}  // namespace

ConfigSearch ConfigSearch::FromEnvironment(std::string explicit_path, std::string context) {
  return {.explicit_path = std::move(explicit_path),
          .context = std::move(context),
          .path_list = Environment("KUBECONFIG"),
          .home = Environment("HOME"),
          .service_host = Environment("KUBERNETES_SERVICE_HOST"),
          .service_port = Environment("KUBERNETES_SERVICE_PORT"),
          .pod_namespace = Environment("POD_NAMESPACE")};
}

absl::StatusOr<Config> LoadConfig(const ConfigSearch& search) {
  std::vector<std::string> paths = absl::StrSplit(search.path_list, ':', absl::SkipEmpty());
  if (paths.empty()) paths = {search.home + "/.kube/config"};
  const std::string searched = JoinNames(paths);
  std::erase_if(paths, [](const std::string& path) { return !Exists(path); });
  if (!search.explicit_path.empty()) paths = {search.explicit_path};
  const bool may_fall_back = IsInPod(search) && search.context.empty();
  if (paths.empty() && !may_fall_back) {
    return InvalidArgument("there is no kubeconfig at ", searched,
                           "; pass --kubeconfig, --server or -f FILE");
  }

  Merged merged;
  for (const std::string& path : paths) {
    const absl::Status status =
        MergeFile(search, path, /*may_be_empty=*/paths.size() > 1 || may_fall_back, merged);
    if (!status.ok()) return InvalidArgument("kubeconfig ", status.message());
  }
  if (may_fall_back && merged.current_context.empty()) return InCluster(search);
  absl::StatusOr<Config> config = SelectContext(merged, search);
  RETURN_IF_ERROR(Annotate("kubeconfig " + JoinNames(paths), config.status()));
  if (config->uses_oidc) {
    ConfigSearch same_context = search;
    same_context.context = config->context;
    config->reread_token = [same_context]() -> std::optional<std::string> {
      const absl::StatusOr<Config> again = LoadConfig(same_context);
      return again.ok() && again->uses_oidc ? std::optional(again->token) : std::nullopt;
    };
  }
  return config;
}

}  // namespace rollcall::kube
