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

// A real kube-apiserver and etcd on loopback. There are no controllers, so the test writes the
// statuses. It accepts the tokens "admin", "tenant" and "auditor". Only "admin" starts with any
// permissions.
class ApiServer {
 public:
  // The name of a required program that is not on PATH; empty if none is missing.
  static std::string MissingProgram();

  ApiServer();
  ~ApiServer();

  // Kills the API server, and restarts it on the same etcd. `while_down` runs in between. Its calls
  // on this object go to a temporary API server on another port, which no client watches.
  void Restart(const std::function<void()>& while_down);

  std::string url() const;
  // Contains ca.crt, and an admin's client.crt and client.key.
  const Scratch& files() const { return scratch_; }
  // Writes a kubeconfig. `user` and `cluster` are the YAML fields of its entries, on one line.
  std::string Kubeconfig(const std::string& user = "token: admin",
                         const std::string& cluster = "") const;

  // Installs a CRD that takes any fields, and waits until it is served.
  void InstallKind(const std::string& group, const std::string& version, const std::string& kind,
                   bool namespaced = true);
  // Installs an upstream CRD, with only its storage version.
  void Install(json crd);
  void InstallKarpenter();
  void InstallOpenShift();
  void InstallClusterApi(const std::string& version = "v1beta2");
  // Lets `user` get, list and watch `resources`: in `ns`, or everywhere if that is empty.
  void Allow(const std::string& user, const std::vector<std::string>& resources,
             const std::string& ns = "", const std::vector<std::string>& groups = {"*"});

  // Creates or updates `objects`, including their status, and deletes those that only the previous
  // call for their namespace had. Owner references are rewritten to the real uids.
  void Apply(Snapshot& objects);
  // Creates or replaces one object.
  json Put(json object);
  // Updates, in one write, the status of an object that Put() returned.
  json PutStatus(const json& object);
  // Writes objects directly to etcd, including their uids. About 100 times faster than Put().
  void WriteToEtcd(const std::list<json>& objects);
  // Creates the object and its status with strict field validation, and deletes it again. Returns
  // the server's error; empty if the object was accepted.
  std::string Validate(json object);

  // Makes any request as "admin". Returns null for a GET that finds nothing.
  json Call(const std::string& method, const std::string& path, const json& body = nullptr);

  struct Reply {
    int status = 0;
    std::string body;
  };
  // The same, without retries, and with any reply.
  Reply CallOnce(const std::string& method, const std::string& path, const json& body);

 private:
  void Start(int port);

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
