#include "tests/support/api_server.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <httplib.h>

#include "services/common/text.h"

namespace rollcall::testing {
namespace {

void Run(std::vector<std::string> arguments) {
  const Outcome outcome = Process(std::move(arguments)).Finish();
  if (outcome.code != 0) throw std::runtime_error(outcome.err);
}

std::string Plural(const std::string& kind) {
  const std::string lower = absl::AsciiStrToLower(kind);
  return lower + (absl::EndsWith(lower, "s") ? "es" : "s");
}

std::string CollectionOf(const json& object) {
  const std::string version = object["apiVersion"];
  const std::string ns = object["metadata"].value("namespace", "");
  return absl::StrCat(version == "v1" ? "/api/" : "/apis/", version,
                      ns.empty() ? "" : "/namespaces/", ns, "/", Plural(object["kind"]));
}

std::string PathOf(const json& object) {
  return CollectionOf(object) + "/" + object["metadata"]["name"].get<std::string>();
}

std::string EtcdKeyOf(const json& object) {
  const std::string version = object["apiVersion"];
  const std::string ns = object["metadata"].value("namespace", "");
  return absl::StrCat("/registry/", version.substr(0, version.find('/') + 1),
                      object["kind"] == "Node" ? "minions" : Plural(object["kind"]), "/", ns,
                      ns.empty() ? "" : "/", object["metadata"]["name"].get<std::string>());
}

}  // namespace

std::string ApiServer::MissingProgram() {
  for (const char* program : {"kube-apiserver", "etcd", "openssl"}) {
    if (!IsOnPath(program)) return program;
  }
  return "";
}

ApiServer::ApiServer() : etcd_port_(FreePort()), port_(FreePort()) {
  const auto path = [this](const char* name) { return scratch_.Path(name); };
  Run({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", path("ca.key"),
       "-out", path("ca.crt"), "-subj", "/CN=test", "-addext",
       "subjectAltName=IP:127.0.0.1,DNS:api.test"});
  Run({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", path("client.key"),
       "-out", path("client.crt"), "-subj", "/CN=client/O=system:masters", "-CA", path("ca.crt"),
       "-CAkey", path("ca.key")});
  scratch_.Write("tokens.csv",
                 "admin,admin,1,system:masters\ntenant,tenant,2\nauditor,auditor,3\n");
  const std::string etcd = absl::StrCat("http://127.0.0.1:", etcd_port_);
  etcd_ = std::make_unique<Process>(std::vector<std::string>{
      "etcd", "--data-dir", path("etcd"), "--listen-client-urls", etcd, "--advertise-client-urls",
      etcd, "--listen-peer-urls", "http://127.0.0.1:0"});
  Start(port_);
}

ApiServer::~ApiServer() = default;

void ApiServer::Start(int port) {
  const std::string key = scratch_.Path("ca.key");
  const std::string certificate = scratch_.Path("ca.crt");
  server_.reset();
  server_ = std::make_unique<Process>(std::vector<std::string>{
      "kube-apiserver", absl::StrCat("--etcd-servers=http://127.0.0.1:", etcd_port_),
      absl::StrCat("--secure-port=", port), "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
      "--service-cluster-ip-range=10.0.0.0/24", "--tls-cert-file=" + certificate,
      "--tls-private-key-file=" + key, "--client-ca-file=" + certificate,
      "--token-auth-file=" + scratch_.Path("tokens.csv"), "--authorization-mode=RBAC",
      "--service-account-issuer=https://kubernetes.default.svc",
      "--service-account-key-file=" + key, "--service-account-signing-key-file=" + key,
      // Debian's etcd is too old for streaming lists.
      "--feature-gates=WatchList=false",
      std::string(
          "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,NamespaceLifecycle,"
          "PodSecurity")});
  client_ = std::make_unique<httplib::Client>(absl::StrCat("https://127.0.0.1:", port));
  client_->set_ca_cert_path(certificate);
  client_->set_bearer_token_auth("admin");
  client_->set_keep_alive(true);
  client_->set_tcp_nodelay(true);
  client_->set_read_timeout(60);
  const auto ready = [this] {
    const httplib::Result result = client_->Get("/readyz");
    return result && result->status == 200;
  };
  if (!Eventually([&] { return !server_->Running() || ready(); }) || !server_->Running()) {
    throw std::runtime_error("kube-apiserver did not start: " + server_->Err());
  }
}

void ApiServer::Restart(const std::function<void()>& while_down) {
  Start(FreePort());
  while_down();
  Start(port_);
}

std::string ApiServer::url() const { return absl::StrCat("https://127.0.0.1:", port_); }

std::string ApiServer::Kubeconfig(const std::string& user, const std::string& cluster) const {
  return scratch_.Write(
      "kubeconfig-" + RandomId(),
      absl::StrCat(
          "current-context: test\ncontexts: [{name: test, context: {cluster: c, user: u}}]\n",
          "users: [{name: u, user: {", user, "}}]\nclusters: [{name: c, cluster: {server: '", url(),
          "', ", cluster.empty() ? "certificate-authority: ca.crt" : cluster, "}}]\n"));
}

ApiServer::Reply ApiServer::CallOnce(const std::string& method, const std::string& path,
                                     const json& body) {
  httplib::Request request;
  request.method = method;
  request.path = path;
  request.set_header("Content-Type", "application/json");
  if (!body.is_null()) request.body = body.dump();
  const httplib::Result result = client_->send(request);
  return result ? Reply{result->status, result->body} : Reply{503, "no reply"};
}

json ApiServer::Call(const std::string& method, const std::string& path, const json& body) {
  Reply reply;
  // A server that has just started, or has just been given a CRD, may not be ready for the kind.
  Eventually([&] {
    reply = CallOnce(method, path, body);
    return reply.status != 429 && reply.status < 500;
  });
  if (reply.status == 404 && method == "GET") return nullptr;
  if (reply.status >= 300)
    throw std::runtime_error(absl::StrCat(method, " ", path, ": ", reply.body));
  return json::parse(reply.body);
}

json ApiServer::Put(json object) {
  json& metadata = object["metadata"];
  const bool deleting = metadata.contains("deletionTimestamp");
  for (const char* field : {"uid", "generation", "creationTimestamp", "deletionTimestamp"})
    metadata.erase(field);
  if (deleting)
    metadata["finalizers"] = {object["kind"] == "Machine" ? "machine.cluster.x-k8s.io"
                                                          : "example.com/hold"};
  const std::string path = PathOf(object);
  json stored = Call("GET", path);
  if (stored.is_null()) {
    stored = Call("POST", CollectionOf(object), object);
  } else {
    stored["metadata"].update(metadata);
    if (object.contains("spec")) stored["spec"] = object["spec"];
    stored = Call("PUT", path, stored);
  }
  if (deleting) stored = Call("DELETE", path);
  if (!object.contains("status")) return stored;
  stored["status"] = object["status"];
  return PutStatus(stored);
}

json ApiServer::PutStatus(const json& object) {
  return Call("PUT", PathOf(object) + "/status", object);
}

void ApiServer::WriteToEtcd(const std::list<json>& objects) {
  constexpr size_t kPutsPerTransaction = 100;
  httplib::Client etcd("127.0.0.1", etcd_port_);
  etcd.set_read_timeout(60);
  json puts = json::array();
  for (const json& object : objects) {
    puts.push_back({{"request_put",
                     {{"key", absl::Base64Escape(EtcdKeyOf(object))},
                      {"value", absl::Base64Escape(object.dump())}}}});
    if (puts.size() < kPutsPerTransaction && &object != &objects.back()) continue;
    const json transaction = {{"success", std::exchange(puts, json::array())}};
    const httplib::Result result = etcd.Post("/v3/kv/txn", transaction.dump(), "application/json");
    if (!result || result->status != 200) throw std::runtime_error("etcd refused some objects");
  }
  Call("GET", CollectionOf(objects.back()) + "?limit=1");  // Returns once the server has caught up.
}

std::string ApiServer::Validate(json object) {
  for (const char* field :
       {"uid", "generation", "creationTimestamp", "deletionTimestamp", "finalizers"})
    object["metadata"].erase(field);
  const std::string path = PathOf(object);
  std::string rejection;
  try {
    json stored = Call("POST", CollectionOf(object) + "?fieldValidation=Strict", object);
    if (object.contains("status")) {
      stored["status"] = object["status"];
      Call("PUT", path + "/status?fieldValidation=Strict", stored);
    }
  } catch (const std::runtime_error& error) {
    rejection = error.what();
  }
  if (!Call("GET", path).is_null()) Call("DELETE", path + "?gracePeriodSeconds=0");
  return rejection;
}

void ApiServer::Apply(Snapshot& objects) {
  std::map<std::string, json>& applied = applied_[objects.ns()];
  std::map<std::string, json> before = std::exchange(applied, {});
  for (const json& object : objects.all()) {
    const std::string path = PathOf(object);
    applied[path] = object;
    const auto known = before.extract(path);
    if (!known.empty() && known.mapped() == object) continue;
    json real = object;
    if (real["metadata"].contains("ownerReferences")) {
      for (json& owner : real["metadata"]["ownerReferences"])
        if (real_uids_.contains(owner["uid"])) owner["uid"] = real_uids_.at(owner["uid"]);
    }
    if (real.contains("involvedObject") && real_uids_.contains(real["involvedObject"]["uid"]))
      real["involvedObject"]["uid"] = real_uids_.at(real["involvedObject"]["uid"]);
    // The server assigns its own generations, so preserve only how far the controller is behind.
    json status = real.value("status", json());
    real.erase("status");
    json stored = Put(real);
    real_uids_[object["metadata"]["uid"]] = stored["metadata"]["uid"];
    if (status.is_null()) continue;
    if (status.contains("observedGeneration")) {
      const int behind =
          object["metadata"]["generation"].get<int>() - status["observedGeneration"].get<int>();
      status["observedGeneration"] = stored["metadata"]["generation"].get<int>() - behind;
    }
    stored["status"] = status;
    Call("PUT", path + "/status", stored);
  }
  for (const auto& [path, object] : before) {
    json stored = Call("DELETE", path + "?gracePeriodSeconds=0");
    if (!stored["metadata"].contains("finalizers")) continue;
    stored["metadata"].erase("finalizers");
    Call("PUT", path, stored);
  }
}

void ApiServer::InstallKind(const std::string& group, const std::string& version,
                            const std::string& kind, bool namespaced) {
  json crd =
      json::parse(R"({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
    "spec": {"versions": [{"served": true, "storage": true, "subresources": {"status": {}},
      "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}})");
  crd["metadata"] = {{"name", Plural(kind) + "." + group},
                     {"annotations", {{"api-approved.kubernetes.io", "unapproved, for tests"}}}};
  crd["spec"].update({{"group", group},
                      {"scope", namespaced ? "Namespaced" : "Cluster"},
                      {"names", {{"kind", kind}, {"plural", Plural(kind)}}}});
  crd["spec"]["versions"][0]["name"] = version;
  const std::map<std::string, std::string> short_names = {
      {"MachineDeployment", "md"}, {"MachineSet", "ms"}, {"KubeadmControlPlane", "kcp"}};
  if (group.ends_with("cluster.x-k8s.io") && short_names.contains(kind))
    crd["spec"]["names"]["shortNames"] = {short_names.at(kind)};
  Install(std::move(crd));
}

void ApiServer::Install(json crd) {
  json& versions = crd["spec"]["versions"];
  for (const json& served : json(versions)) {
    if (served["storage"] == true) versions = json::array({served});
  }
  crd["spec"].erase("conversion");
  crd.erase("status");
  const std::string group = crd["spec"]["group"];
  const std::string version = versions[0]["name"];
  const std::string kind = crd["spec"]["names"]["kind"];
  if (!Call("GET", PathOf(crd)).is_null()) return;
  Put(crd);
  const std::string base = absl::StrCat("/apis/", group, "/", version);
  const bool served = Eventually([&] {
    return absl::StrContains(Call("GET", base).dump(), "\"" + kind + "\"") &&
           absl::StrContains(Call("GET", "/apis").dump(), "\"" + group + "\"") &&
           !Call("GET", base + "/" + Plural(kind)).is_null();
  });
  if (!served) throw std::runtime_error(kind + " is not served");
}

void ApiServer::InstallClusterApi(const std::string& version) {
  for (const char* kind :
       {"Cluster", "MachineDeployment", "MachineSet", "Machine", "MachinePool"}) {
    InstallKind("cluster.x-k8s.io", version, kind);
  }
  InstallKind("controlplane.cluster.x-k8s.io", version, "KubeadmControlPlane");
}

void ApiServer::InstallKarpenter() {
  for (const char* kind : {"NodePool", "NodeClaim"}) InstallKind("karpenter.sh", "v1", kind, false);
  InstallKind("karpenter.k8s.aws", "v1", "EC2NodeClass", false);
}

void ApiServer::InstallOpenShift() {
  for (const char* kind : {"MachineSet", "Machine"})
    InstallKind("machine.openshift.io", "v1beta1", kind);
  InstallKind("machine.openshift.io", "v1", "ControlPlaneMachineSet");
  for (const char* kind :
       {"MachineConfigPool", "MachineConfig", "KubeletConfig", "ContainerRuntimeConfig"})
    InstallKind("machineconfiguration.openshift.io", "v1", kind, false);
  for (const char* kind : {"ClusterVersion", "Infrastructure"})
    InstallKind("config.openshift.io", "v1", kind, false);
}

void ApiServer::Allow(const std::string& user, const std::vector<std::string>& resources,
                      const std::string& ns, const std::vector<std::string>& groups) {
  const std::string name = "role-" + RandomId();
  const std::string role = ns.empty() ? "ClusterRole" : "Role";
  json object = {{"apiVersion", "rbac.authorization.k8s.io/v1"},
                 {"kind", role},
                 {"metadata", {{"name", name}}}};
  if (!ns.empty()) object["metadata"]["namespace"] = ns;
  json binding = object;
  object["rules"] = json::array(
      {{{"apiGroups", groups}, {"resources", resources}, {"verbs", {"get", "list", "watch"}}}});
  binding.update(
      {{"kind", role + "Binding"},
       {"roleRef", {{"apiGroup", "rbac.authorization.k8s.io"}, {"kind", role}, {"name", name}}},
       {"subjects", json::array({{{"kind", "User"}, {"name", user}}})}});
  Put(object);
  Put(binding);
  const json review = {{"spec",
                        {{"user", user},
                         {"resourceAttributes",
                          {{"verb", "list"},
                           {"group", groups.back()},
                           {"resource", resources[0]},
                           {"namespace", ns}}}}}};
  Eventually([&] {
    return Call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                review)["status"]["allowed"] == true;
  });
}

}  // namespace rollcall::testing
