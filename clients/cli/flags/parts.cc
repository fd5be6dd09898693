#include "clients/cli/flags/parts.h"

namespace rollcall::cli {

Option& Section::Add(const char* names, Option::Field field, const char* placeholder,
                     const char* help) {
  return command_.options.emplace_back(Option{names, field, placeholder, help, heading_});
}

Command& AddCommand(Command& parent, Flags& flags, const char* name, Flags::Command run,
                    const char* summary, const std::string& examples) {
  Command& command = parent.subcommands.emplace_back(Command{name, summary, examples, run});
  Section(command, "Options").Switch("-v,--verbose", &flags.verbose, "Log more to standard error");
  return command;
}

Option& AddOperand(Command& command, const char* names, Option::Field field, const char* help) {
  return Section(command, "Options").Add(names, field, "", help);
}

void AddCluster(Section& data, Flags& flags) {
  data.Add("--kubeconfig", &flags.kubeconfig, "FILE", "The kubeconfig to read the cluster with");
  data.Add("--context", &flags.context, "NAME", "The kubeconfig's context");
}

void AddPoolLabel(Section& data, Flags& flags) {
  data.Add("--pool-label", &flags.pool_label, "KEY", "Make node groups by this label of Nodes");
}

void AddGke(Command& command, Flags& flags) {
  Section gke(command, "GKE");
  gke.Add("--gke", &flags.gke, "projects/P[/locations/L]", "Poll the GKE API; may be repeated")
      .splits_at_commas = true;
  gke.Add("--gke-interval", &flags.gke_interval, "DURATION",
          "Time between polls (30s; 10s when asked directly)");
  gke.Add("--gke-token-command", &flags.gke_token_command, "COMMAND", "Prints an access token");
  gke.Add("--gke-metadata-server", &flags.gke_metadata_server, "HOST",
          "Get tokens from this metadata server");
  gke.Add("--gke-endpoint", &flags.gke_endpoint, "URL", "The API's address");
  gke.Add("--gke-token-endpoint", &flags.gke_token_endpoint, "URL",
          "Where credentials are exchanged for tokens");
}

void AddConnection(Command& command, Flags& flags) {
  Section link(command, "Reaching a service (with TLS, unless it is on loopback)");
  link.Add("--token-file", &flags.token_file, "FILE", "Holds the token (or set ROLLCALL_TOKEN)");
  link.Add("--tls-ca", &flags.tls_ca, "FILE", "The authority of the service's certificate");
  link.Add("--tls-server-name", &flags.tls_server_name, "NAME",
           "The name in it, if not the host's");
  link.Add("--tls-cert", &flags.tls_certificate, "FILE", "A client certificate");
  link.Add("--tls-key", &flags.tls_key, "FILE", "Its key");
  link.Switch("--tls", &flags.tls, "Use TLS on loopback too");
  link.Switch("--plaintext", &flags.plaintext, "Use no TLS");
}

void AddOutput(Command& command, Flags& flags) {
  Section(command, "Options")
      .Add("-o,--output", &flags.output, "FORMAT", "text (the default) or json");
}

}  // namespace rollcall::cli
