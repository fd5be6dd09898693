#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace rollcall::cli {

// A command line, with its settings. Each command takes the flags that mean something to it.
struct Flags {
  // Returns the exit code. An error becomes one line, and exit code 2 or 3.
  using Command = absl::StatusOr<int> (*)(const Flags&);

  Command command = nullptr;  // Null if there is only `help` to print.
  std::string help;
  bool is_daemon = false;
  bool verbose = false;
  std::string output = "text";
  std::string config;

  // Where the data comes from.
  std::string server;
  std::vector<std::string> files;
  std::string now;
  std::string kubeconfig;
  std::string context;
  std::string pool_label;
  std::vector<std::string> gke;
  std::string gke_endpoint;
  std::string gke_interval;
  std::string gke_token_command;
  std::string gke_token_endpoint;
  std::string gke_metadata_server;

  // How a client reaches a service, or a service is reached.
  bool tls = false;
  bool plaintext = false;
  std::string tls_ca;
  std::string tls_server_name;
  std::string tls_certificate;
  std::string tls_key;
  std::string token_file;
  std::string client_ca;
  bool require_client_certificate = false;
  bool insecure = false;
  std::string grants;

  // What is asked about.
  std::vector<std::string> targets;
  std::vector<std::string> namespaces;
  bool all_namespaces = false;
  std::string selector;
  bool all = false;
  std::string location;
  std::string cluster;
  std::string source;

  // What is required of it.
  std::string goal = "ready";
  std::string version;
  int64_t generation = 0;
  std::string uid;
  std::vector<std::string> annotations;
  std::string max_outdated;
  int min_ready = 0;
  int min_sources = 0;
  std::vector<std::string> exclude;
  std::string role;
  std::vector<std::string> ignore;
  std::vector<std::string> block_on;
  std::string stall_after;

  // For one command each.
  std::string timeout = "1h";
  std::string stable_for = "0s";
  bool fail_fast = false;
  std::string label;
  std::string junit;
  std::string summary;
  std::string at;
  std::string since;
  std::string until;
  int limit = 0;  // 0 means the command's own.
  bool follow = false;
  std::string record_to = "-";
  std::string duration;
  std::string database;
  std::string listen = "127.0.0.1:7655";
  std::string http;
  std::vector<std::string> links;
  std::string max_lag;
  std::vector<std::string> expect;
  double speed = 0;
  std::string begin;
  bool rebuilt = false;
  std::string retention = "90d";
  size_t max_sources = 0;  // 0 means the service's usual limit.
  size_t max_waits = 0;
  std::string operand;  // The token, source or backup that a subcommand acts on.
  std::vector<std::string> scopes;
  std::string certificate_name;

  bool json() const { return output == "json"; }
};

// `arguments` come without the program's name, which help gives as `program`. Any failure is
// INVALID_ARGUMENT.
absl::StatusOr<Flags> ParseFlags(std::vector<std::string> arguments,
                                 const std::string& program = "rollcall");

}  // namespace rollcall::cli
