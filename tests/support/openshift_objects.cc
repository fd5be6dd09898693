#include "tests/support/openshift_objects.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

namespace rollcall::testing {
namespace {

constexpr const char* kConfigApi = "machineconfiguration.openshift.io/v1";
constexpr const char* kMachineApi = "machine.openshift.io/v1beta1";

json Template(const std::string& set, const std::string& role, const std::string& zone) {
  json labels = {{"machine.openshift.io/cluster-api-cluster", "edge-x7k2p"},
                 {"machine.openshift.io/cluster-api-machine-role", role},
                 {"machine.openshift.io/cluster-api-machine-type", role}};
  if (role != "master") labels["machine.openshift.io/cluster-api-machineset"] = set;
  const json value = {{"apiVersion", kMachineApi},
                      {"kind", "AWSMachineProviderConfig"},
                      {"instanceType", "m6i.xlarge"},
                      {"ami", {{"id", "ami-1"}}},
                      {"placement", {{"region", "us-east-1"}, {"availabilityZone", zone}}},
                      {"userDataSecret", {{"name", "worker-user-data"}}}};
  return {{"metadata", {{"labels", labels}}}, {"spec", {{"providerSpec", {{"value", value}}}}}};
}

std::string CertificateRequest(const std::string& common_name) {
  EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
  X509_REQ* request = X509_REQ_new();
  X509_NAME_add_entry_by_txt(X509_REQ_get_subject_name(request), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1,
                             0);
  X509_REQ_set_pubkey(request, key);
  X509_REQ_sign(request, key, EVP_sha256());
  BIO* pem = BIO_new(BIO_s_mem());
  PEM_write_bio_X509_REQ(pem, request);
  char* data = nullptr;
  const auto size = BIO_get_mem_data(pem, &data);
  std::string encoded = absl::Base64Escape(absl::string_view(data, size));
  BIO_free(pem);
  X509_REQ_free(request);
  EVP_PKEY_free(key);
  return encoded;
}

}  // namespace

OpenShiftObjects::OpenShiftObjects() : Snapshot("openshift-machine-api") {
  AddConfigPool("master", 3);
  AddConfigPool("worker", 3);
  AddControlPlane();
  AddSet("worker-a", 2);
  AddSet("worker-b", 1);
  AddObject("config.openshift.io/v1", "Infrastructure", "cluster", R"({"spec": {},
    "status": {"infrastructureName": "edge-x7k2p", "platformStatus": {"type": "AWS"},
               "controlPlaneTopology": "HighlyAvailable"}})");
  AddObject("config.openshift.io/v1", "ClusterVersion", "version", R"({
    "spec": {"clusterID": "7d5f3c1e-0000-4000-8000-000000000000"},
    "status": {"observedGeneration": 1, "versionHash": "x", "availableUpdates": [],
      "desired": {"version": "4.19.3", "image": "release:4.19.3"},
      "history": [{"state": "Completed", "version": "4.19.3", "image": "release:4.19.3", "verified": true,
                   "startedTime": "2026-02-01T10:00:00Z", "completionTime": "2026-02-01T11:00:00Z"}]}})");
  SetCondition("version", "Available", "True");
  for (const char* type : {"Progressing", "Failing", "Upgradeable", "RetrievedUpdates"})
    SetCondition("version", type, "False");
}

void OpenShiftObjects::AddControlPlane() {
  json wanted = Template("", "master", "");
  json& set = AddObject("machine.openshift.io/v1", "ControlPlaneMachineSet", "cluster", R"({
    "spec": {"state": "Active", "replicas": 3, "strategy": {"type": "RollingUpdate"},
             "template": {"machineType": "machines_v1beta1_machine_openshift_io"}},
    "status": {"observedGeneration": 1, "replicas": 3, "readyReplicas": 3, "updatedReplicas": 3}})",
                        ns_);
  set["spec"]["selector"]["matchLabels"] = wanted["metadata"]["labels"];
  wanted["failureDomains"]["platform"] = "AWS";
  for (const char* zone : {"us-east-1a", "us-east-1b", "us-east-1c"})
    wanted["failureDomains"]["aws"].push_back({{"placement", {{"availabilityZone", zone}}}});
  set["spec"]["template"]["machines_v1beta1_machine_openshift_io"] = wanted;
  for (int i = 0; i < 3; ++i) {
    json& machine = AddMachine("ControlPlaneMachineSet/cluster", absl::StrCat("master-", i));
    machine["spec"]["providerSpec"]["value"]["placement"]["availabilityZone"] =
        wanted["failureDomains"]["aws"][i]["placement"]["availabilityZone"];
  }
}

json& OpenShiftObjects::AddSet(const std::string& name, int replicas, const std::string& role) {
  json& set = AddObject(kMachineApi, "MachineSet", name, "{}", ns_);
  set["spec"] = {
      {"replicas", replicas},
      {"selector", {{"matchLabels", {{"machine.openshift.io/cluster-api-machineset", name}}}}},
      {"template", Template(name, role, "us-east-1" + name.substr(name.size() - 1))}};
  SetCounters(name, replicas, replicas);
  for (int i = 0; i < replicas; ++i) AddMachine(name, absl::StrCat(name, "-", i));
  return set;
}

json& OpenShiftObjects::AddMachine(const std::string& set, const std::string& name) {
  const json& made = (*this)[set]["spec"]["template"];
  const json wanted = made.value("machines_v1beta1_machine_openshift_io", made);
  const std::string node = "node-" + name;
  json& machine = AddObject(kMachineApi, "Machine", name, "{}", ns_);
  machine["metadata"].update(
      {{"labels", wanted["metadata"]["labels"]}, {"ownerReferences", {ReferenceTo(set)}}});
  machine["spec"] = wanted["spec"];
  machine["spec"]["providerID"] = "test:///" + node;
  machine["status"] = {{"phase", "Running"},
                       {"nodeRef", {{"kind", "Node"}, {"name", node}}},
                       {"addresses", json::array({{{"type", "InternalDNS"}, {"address", node}}})}};
  const std::string pool = name.starts_with("master") ? "master" : "worker";
  AddReadyNode(node, {{"node-role.kubernetes.io/" + pool, ""}},
               "v1.32.6+4a87b53")["metadata"]["annotations"] = {
      {"machine.openshift.io/machine", ns_ + "/" + name}};
  SetNodeConfig(node, "rendered-" + pool + "-1", "rendered-" + pool + "-1");
  return machine;
}

void OpenShiftObjects::SetCounters(const std::string& set, int replicas, int ready) {
  json& object = (*this)[set];
  object["status"] = {{"observedGeneration", object["metadata"]["generation"]},
                      {"replicas", replicas}};
  if (ready > 0) object["status"].update({{"readyReplicas", ready}, {"availableReplicas", ready}});
}

void OpenShiftObjects::MakeProvisioned(const std::string& machine, int minutes_ago) {
  Remove("node-" + machine);
  Patch(machine, R"({"status": {"phase": "Provisioned", "nodeRef": null}})");
  (*this)[machine]["metadata"]["creationTimestamp"] = MinutesAgo(minutes_ago);
}

json& OpenShiftObjects::AddCsr(const std::string& name, const std::string& node, int minutes_ago,
                               bool serving) {
  json& csr = AddObject("certificates.k8s.io/v1", "CertificateSigningRequest", name);
  csr["metadata"]["creationTimestamp"] = MinutesAgo(minutes_ago);
  csr["spec"] = {
      {"request", CertificateRequest("system:node:" + node)},
      {"usages", {"digital signature", serving ? "server auth" : "client auth"}},
      {"signerName",
       serving ? "kubernetes.io/kubelet-serving" : "kubernetes.io/kube-apiserver-client-kubelet"},
      {"username",
       serving ? "system:node:" + node
               : "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"}};
  return csr;
}

json& OpenShiftObjects::AddConfigPool(const std::string& name, int machines) {
  AddMachineConfig("00-" + name, name);
  json& pool = AddObject(kConfigApi, "MachineConfigPool", name);
  pool["metadata"]["labels"] = {{"pools.operator.machineconfiguration.openshift.io/" + name, ""}};
  const json configuration = {{"name", "rendered-" + name + "-1"},
                              {"source", json::array({{{"name", "00-" + name}}})}};
  pool["spec"] = {
      {"nodeSelector", {{"matchLabels", {{"node-role.kubernetes.io/" + name, ""}}}}},
      {"machineConfigSelector",
       {{"matchExpressions", json::array({{{"key", "machineconfiguration.openshift.io/role"},
                                           {"operator", "In"},
                                           {"values", {name}}}})}}},
      {"configuration", configuration}};
  pool["status"] = {{"observedGeneration", 1}, {"configuration", configuration}};
  SetPoolCounters(name, machines, machines, machines);
  return pool;
}

json& OpenShiftObjects::AddMachineConfig(const std::string& name, const std::string& role) {
  json& config = AddObject(kConfigApi, "MachineConfig", name,
                           R"({"spec": {"config": {"ignition": {"version": "3.4.0"}}}})");
  config["metadata"]["labels"] = {{"machineconfiguration.openshift.io/role", role}};
  return config;
}

json& OpenShiftObjects::AddKubeletConfig(const std::string& name, const std::string& pool) {
  const std::string generated = "99-" + pool + "-generated-kubelet";
  json& config = AddObject(
      kConfigApi, "KubeletConfig", name,
      R"({"spec": {"kubeletConfig": {"maxPods": 500}}, "status": {"observedGeneration": 1}})");
  config["metadata"]["finalizers"] = {generated};
  config["spec"]["machineConfigPoolSelector"]["matchLabels"] = (*this)[pool]["metadata"]["labels"];
  SetCondition(name, "Success", "True");
  AddMachineConfig(generated, pool);
  (*this)[pool]["spec"]["configuration"]["source"].push_back({{"name", generated}});
  return config;
}

void OpenShiftObjects::Retarget(const std::string& pool, bool observed) {
  json& object = (*this)[pool];
  object["spec"]["configuration"]["name"] = "rendered-" + pool + "-2";
  object["metadata"]["generation"] = 2;
  if (!observed) return;
  object["status"]["observedGeneration"] = 2;
  SetPoolCounters(pool, object["status"]["machineCount"], 0, 0);
}

void OpenShiftObjects::SetNodeConfig(const std::string& node, const std::string& current,
                                     const std::string& desired, const std::string& state) {
  (*this)[node]["metadata"]["annotations"].update(
      {{"machineconfiguration.openshift.io/currentConfig", current},
       {"machineconfiguration.openshift.io/desiredConfig", desired},
       {"machineconfiguration.openshift.io/state", state}});
}

void OpenShiftObjects::SetPoolCounters(const std::string& pool, int machines, int updated,
                                       int ready) {
  (*this)[pool]["status"].update({{"machineCount", machines},
                                  {"updatedMachineCount", updated},
                                  {"readyMachineCount", ready},
                                  {"unavailableMachineCount", updated - ready},
                                  {"degradedMachineCount", 0}});
  SetCondition(pool, "Updated", ready == machines ? "True" : "False");
  SetCondition(pool, "Updating", ready == machines ? "False" : "True");
  SetCondition(pool, "Degraded", "False");
}

}  // namespace rollcall::testing
