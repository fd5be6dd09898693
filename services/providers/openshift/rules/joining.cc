// Explains why an instance has not become a Node. The machine approver does not report that it has
// declined a CSR, so the CSRs themselves are the only evidence.

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/openshift/read.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

// The machine approver ignores a CSR that is created more than this long after its Machine.
constexpr absl::Duration kApprovalWindow = absl::Hours(2);

// A kubelet sends a new CSR every 15 minutes, and only the latest one matters.
const Object* LatestCsr(View& view, const std::string& node, bool serving, int64_t not_before) {
  const Object* latest = nullptr;
  for (const Object* csr : view.PeekAt(keys::BySecondaryKey(kCsr, node))) {
    if (csr->As<Csr>().serving() != serving || (*csr)->created() < not_before) continue;
    if (latest == nullptr || (*csr)->created() >= (*latest)->created()) latest = csr;
  }
  return latest;
}

// Returns a pending client CSR that is no older than `machine` and matches no Machine's host name.
const Object* UnmatchedCsr(View& view, const Object& machine) {
  if (!view.MayShowClusterScoped()) return nullptr;  // The CSR may be another tenant's.
  for (const Object* csr : view.PeekAt(keys::OfKind(kCsr))) {
    if (!csr->As<Csr>().pending() || csr->As<Csr>().serving() ||
        (*csr)->created() < machine->created())
      continue;
    const auto has_name = [csr](const Object* other) {
      return absl::c_linear_search(other->As<Machine>().host_names(), (*csr)->alias());
    };
    if (absl::c_none_of(view.PeekAt(keys::OfKind(kMachine)), has_name)) return csr;
  }
  return nullptr;
}

std::string ApproveCommand(const Object& csr) {
  return absl::StrCat("kubectl certificate approve -- ", ShellQuote(csr->name()),
                      "  # once you have checked it");
}

}  // namespace

void ExplainJoining(View& view, const Object& object, const MachineStatus& status,
                    Findings& findings) {
  const auto& machine = object.As<Machine>();
  const Object* csr = nullptr;
  for (const std::string& name : machine.host_names()) {
    if (csr == nullptr) csr = LatestCsr(view, name, /*serving=*/false, object->created() - 10);
  }
  const auto report = [&](const Code& code, absl::string_view detail) -> Finding& {
    return findings.AddAboutMachine(code, object.record(), absl::StrCat(status.condition, detail))
        .Since(status.since)
        .StallsFrom(status.since);
  };

  if (csr != nullptr && csr->As<Csr>().pending()) {
    const bool too_late = absl::Seconds((*csr)->created() - object->created()) > kApprovalWindow;
    Finding& finding =
        report(codes::kCsrPending, too_late ? ", and too old to be approved automatically"
                                            : ", and waiting for a CSR to be approved");
    finding.Quote(absl::StrCat("CSR ", (*csr)->name(), " for ", (*csr)->alias(), " is pending"))
        .Hint(ApproveCommand(*csr));
    if (too_late) finding.SetState(v1::STALLED);
  } else if (csr != nullptr) {
    const bool approved = csr->As<Csr>().approved();
    report(codes::kMachineJoining, approved ? ", despite an approved CSR" : ", after a refused CSR")
        .Hint(approved ? "kubectl get nodes  # if it is there, compare its provider ID and "
                         "addresses with the Machine's"
                       : KubectlCommand("describe", csr->record()));
  } else if (const Object* unmatched = UnmatchedCsr(view, object)) {
    report(codes::kMachineJoining, ", and possibly under another host name")
        .Quote(absl::StrCat("CSR ", (*unmatched)->name(), " for ", (*unmatched)->alias(),
                            " is pending, and no Machine has that InternalDNS name"))
        .Hint(
            "compare the instance's host name with the Machine's addresses; DHCP or DNS may change "
            "it");
  } else {
    const bool csrs_available = view.IsReadable(kCsr, "");
    const std::string& secret = machine.shape().user_data();
    report(codes::kMachineJoining, csrs_available ? ", and without a CSR" : "")
        .Hint(absl::StrCat(
            csrs_available ? "" : "look for a pending CSR with 'kubectl get csr'; with none, ",
            "read its console log, and suspect its user data",
            secret.empty() ? "" : " (Secret " + secret + ")", ", boot image, network or firewall"));
  }
}

void WarnOfPendingNodeSetup(View& view, const Object& machine, const Object& node,
                            Findings& findings) {
  const Object* csr = LatestCsr(view, HostName(node->name()), /*serving=*/true, 0);
  if (csr != nullptr && csr->As<Csr>().pending()) {
    findings
        .AddAboutMachine(codes::kServingCsrPending, machine.record(),
                         "waiting for a serving certificate, so logs, exec and metrics fail")
        .Hint(ApproveCommand(*csr));
  }
  const Object* pool = Membership(view.PeekAt(keys::OfKind(kConfigPool))).PoolOf(node);
  if (pool == nullptr || IsOnTarget(node, *pool)) return;
  findings
      .AddAboutMachine(
          codes::kNodeConfigPending, machine.record(),
          absl::StrCat("waiting to apply the config of ",
                       view.MayShowClusterScoped() ? ShortName(pool->record()) : "its pool",
                       ", and may reboot"))
      .Hint("wait for that pool as well");
}

}  // namespace rollcall::openshift
