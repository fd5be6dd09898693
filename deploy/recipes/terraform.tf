# Resources that need the new nodes should depend on terraform_data.nodes_ready. `rollcall` must be on
# PATH. It reads ROLLCALL_SERVER and ROLLCALL_TOKEN, or KUBECONFIG, from Terraform's environment.
variable "kubernetes_version" {
  type = string
}

resource "terraform_data" "nodes_ready" {
  # In your module, take this from the resource that upgrades the cluster.
  triggers_replace = [var.kubernetes_version]

  provisioner "local-exec" {
    # For GKE: rollcall wait gkecluster/edge --gke projects/shop --version ...
    command     = "rollcall wait cluster/edge -n prod --version \"$VERSION\" --timeout 3h --fail-fast"
    environment = { VERSION = var.kubernetes_version }
  }
}
