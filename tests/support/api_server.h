#pragma once

#include <map>
#include <memory>
#include <string>

#include "tests/support/cluster_api_objects.h"
#include "tests/support/process.h"

namespace httplib {
class Client;
}

namespace rollcall::testing {

// A real kube-apiserver on a real etcd, on loopback, with no controllers: the test plays their
// part. It knows the tokens "admin", "tenant" and "auditor", of which only the first may do
// anything yet.
class ApiServer {
 public:
  // What must be on PATH and is not; empty if nothing.
  static std::string MissingProgram();

  ApiServer();
  ~ApiServer();

  // Kills the API server, and starts it again over the same etcd. Meanwhile `while_down` is run,
  // and whatever it does through this object goes to a second API server, on a port that nobody
  // watches.
  void Restart(const std::function<void()>& while_down);

  std::string url() const;
  const Scratch& files() const {
    return scratch_;
  }  // ca.crt, and client.crt and client.key of an admin.
  // Writes a kubeconfig. `user` and `cluster` are the YAML fields of its entries, on one line.
  std::string Kubeconfig(const std::string& user = "token: admin",
                         const std::string& cluster = "") const;

  // Installs a CRD that takes any fields, and waits until it is served.
  void InstallKind(const std::string& group, const std::string& version, const std::string& kind,
                   bool namespaced = true);
  // The same for a CRD as its project publishes it, in its stored version alone.
  void Install(json crd);
  void InstallKarpenter();
  void InstallOpenShift();
  void InstallClusterApi(const std::string& version = "v1beta2");
  // Lets `user` get, list and watch `resources`: in `ns`, or everywhere if that is empty.
  void Allow(const std::string& user, const std::vector<std::string>& resources,
             const std::string& ns = "", const std::vector<std::string>& groups = {"*"});

  // Makes the cluster hold `objects`, status and all, and no longer those that the last call for
  // their namespace had. Owner references are given the real uids.
  void Apply(Snapshot& objects);
  // Creates or replaces one object.
  json Put(json object);
  // One write, to an object as Put() returned it.
  json PutStatus(const json& object);
  // Writes objects straight into etcd, uids and all, which is a hundred times quicker.
  void Plant(const std::list<json>& objects);
  // Creates the object and its status, refusing unknown fields, and deletes it again. Returns what
  // the server objected to; empty if nothing.
  std::string Offer(json object);

 private:
  void Start(int port);
  json Call(const std::string& method, const std::string& path, const json& body = nullptr);

  Scratch scratch_;
  int etcd_port_;
  int port_;
  std::unique_ptr<Process> etcd_;
  std::unique_ptr<Process> server_;
  std::unique_ptr<httplib::Client> client_;
  std::map<std::string, std::map<std::string, json>> applied_;  // By namespace and path.
  std::map<std::string, std::string> real_uids_;
};

}  // namespace rollcall::testing
