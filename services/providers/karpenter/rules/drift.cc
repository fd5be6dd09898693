// Finds the NodeClaims that will be replaced, and explains what blocks their replacement.

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/common/node.h"
#include "services/providers/common/server_version.h"
#include "services/providers/karpenter/budgets.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// A shorter pause between replacements is normal: Karpenter checks every 10 seconds, and a
// PodDisruptionBudget recovers only once the last evicted pod has started.
constexpr absl::Duration kMaxNormalPause = absl::Minutes(1);
// Karpenter repeats an Event about every 2 minutes while it applies, so an older Event is stale.
constexpr absl::Duration kEventTtl = absl::Minutes(10);

bool Differ(const Hash& a, const Hash& b) {
  return !a.value().empty() && !b.value().empty() && a.version() == b.version() &&
         a.value() != b.value();
}

// Karpenter and its AWS and Azure providers translate these keys before comparing requirements.
absl::string_view CanonicalLabel(absl::string_view key) {
  static constexpr std::pair<absl::string_view, absl::string_view> kAliases[] = {
      {"beta.kubernetes.io/arch", "kubernetes.io/arch"},
      {"beta.kubernetes.io/os", "kubernetes.io/os"},
      {"beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"},
      {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"},
      {"failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"},
      {"topology.ebs.csi.aws.com/zone", "topology.kubernetes.io/zone"},
      {"topology.disk.csi.azure.com/zone", "topology.kubernetes.io/zone"}};
  for (const auto& [alias, canonical] : kAliases) {
    if (key == alias) return canonical;
  }
  return key;
}

// On Azure, a NodeClaim may name ".../images/D/versions/V" in the short form "GALLERY-D-V".
bool IsSameImage(absl::string_view of_claim, absl::string_view of_class) {
  const std::vector<absl::string_view> parts = absl::StrSplit(of_class, '/');
  const size_t n = parts.size();
  return of_claim == of_class ||
         (n > 3 && parts[n - 2] == "versions" &&
          absl::EndsWith(of_claim, absl::StrCat("-", parts[n - 3], "-", parts[n - 1])));
}

// Azure replaces a Node whose kubelet differs from the NodeClass's version. That version follows
// the API server's upwards, but up to 15 minutes later.
std::string WhyKubeletIsOutdated(View& view, const NodeClass& node_class, const Object& claim) {
  std::string target = node_class.kubernetes_version();
  const Object* node = target.empty() ? nullptr : NodeOf(view, claim);
  if (node == nullptr) return "";
  if (const std::string server = nodes::ServerVersionOf(view); OlderVersion(target, server))
    target = server;
  const std::string& kubelet = node->As<nodes::Node>().kubelet_version();
  return kubelet.empty() || SameVersion(kubelet, target) ? ""
                                                         : absl::StrCat(kubelet, ", not ", target);
}

bool Satisfies(const std::string* label, const Requirement& requirement) {
  const std::string& operation = requirement.operation();
  if (label == nullptr) return operation == "NotIn" || operation == "DoesNotExist";
  if (operation == "In" || operation == "NotIn")
    return absl::c_linear_search(requirement.values(), *label) == (operation == "In");
  if (operation == "DoesNotExist") return false;
  const bool compares = absl::StartsWith(operation, "Gt") || absl::StartsWith(operation, "Lt");
  int64_t bound = 0;
  int64_t value = 0;
  if (!compares || requirement.values().empty() || !absl::SimpleAtoi(requirement.values(0), &bound))
    return true;
  if (!absl::SimpleAtoi(*label, &value)) return false;
  if (value == bound) return absl::EndsWith(operation, "e");
  return (value > bound) == absl::StartsWith(operation, "Gt");
}

// Whether the NodeClaim was created from an earlier template. Until Karpenter updates the pool's
// hash, an edit shows only in the stored template digest or in the template's labels.
bool PredatesTemplate(const PoolContext& context, const Object& claim) {
  const Hash& hash = claim.As<NodeClaim>().hash();
  const NodePool& pool = context.pool;
  if (Differ(hash, pool.hash())) return true;
  if (hash.value().empty() || hash.value() != pool.hash().value()) return false;
  return context.pool_state.template_digest() != pool.template_digest() ||
         absl::c_any_of(pool.labels(), [&claim](const Requirement& template_label) {
           const std::string* label = FindLabel(claim.record(), template_label.key());
           return label == nullptr || !absl::c_linear_search(template_label.values(), *label);
         });
}

// Returns true, and reports it to `findings`, if the budgets allow no further disruption.
bool CheckBudgets(const PoolContext& context, Findings& findings) {
  int initialized = 0;
  int unready = 0;
  for (const MachineFinding& machine : context.findings.machines) {
    initialized +=
        machine.stage != v1::Machine::PROVISIONING && machine.stage != v1::Machine::JOINING;
    unready += machine.stage == v1::Machine::UNHEALTHY;
  }
  const Allowance allowance = AllowanceOf(context.pool, initialized, context.view.now());
  findings.RecheckAt(allowance.next_change);
  if (allowance.tightest == nullptr || initialized == 0 || allowance.nodes > unready) return false;

  const Budget& budget = *allowance.tightest;
  std::string summary = absl::StrCat("a disruption budget of ", context.name(), " allows ",
                                     Pluralize(allowance.nodes, "node"));
  if (!budget.schedule().empty())
    absl::StrAppend(&summary, " for ", budget.duration(), " from '", budget.schedule(), "' (UTC)");
  if (allowance.nodes > 0) summary += ", and unready Nodes have used it up";
  Finding& finding = findings.Add(codes::kBudgetExhausted, summary);
  finding.About(context.object.record())
      .Hint(KubectlCommand("edit", context.object.record()) + "  # spec.disruption.budgets");
  if (allowance.nodes == 0 && allowance.until != absl::InfiniteFuture())
    finding.NotBefore(allowance.until);
  return true;
}

// Reports what protects this NodeClaim from disruption. Returns null if nothing does. Events count
// only if the rollout is `idle`.
Finding* CheckProtection(PoolContext& context, const Object& claim, bool idle) {
  View& view = context.view;
  Findings& findings = context.findings;
  const Object* node = NodeOf(view, claim);
  if (node != nullptr && AnnotationOf(node->record(), kDoNotDisrupt) == "true") {
    return &findings
                .AddAboutMachine(codes::kDisruptionBlocked, claim.record(),
                                 "on a Node that is annotated do-not-disrupt")
                .Hint(absl::StrCat(KubectlCommand("annotate", node->record()), " ", kDoNotDisrupt,
                                   "-"));
  }
  const auto& payload = claim.As<NodeClaim>();
  const Event* event =
      NewestEvent(view, "", EventKey("NodeClaim", "", claim->name()), "DisruptionBlocked");
  if (event == nullptr && !payload.node().empty())
    event = NewestEvent(view, "", EventKey("Node", "", payload.node()), "DisruptionBlocked");
  if (event == nullptr || !idle) return nullptr;
  const bool by_pdb = absl::StrContains(event->message(), "prevents pod evictions");
  const bool by_pod = absl::StrContains(absl::AsciiStrToLower(event->message()), "pod ") &&
                      absl::StrContains(event->message(), "do-not-disrupt");
  const bool no_room = absl::StrContains(event->message(), "would schedule");
  // The Node's annotation was checked above. A terminationGracePeriod overrides
  // PodDisruptionBudgets and do-not-disrupt pods.
  const absl::Time expires = absl::FromUnixSeconds(event->time()) + kEventTtl;
  if (view.now() >= expires || !(no_room || ((by_pdb || by_pod) && !payload.has_grace_period())))
    return nullptr;
  findings.RecheckAt(expires);
  const char* condition = by_pdb ? "protected by a disruption budget"
                                 : (by_pod ? "protected by a do-not-disrupt pod"
                                           : "running pods that would fit nowhere else");
  return &findings.AddAboutMachine(codes::kDisruptionBlocked, claim.record(), condition)
              .Quote(event->message())
              .Hint(by_pdb ? "kubectl get pdb -A" : KubectlCommand("describe", claim.record()));
}

// Whether one more machine of the pool's average size would exceed a limit.
bool IsAtLimit(const PoolContext& context) {
  const auto machines = static_cast<double>(std::max<size_t>(1, context.claims.size()));
  return absl::c_any_of(context.pool.limits(), [machines](const NodePool::Limit& limit) {
    if (limit.resource() == "nodes") return machines + 1 > limit.most();
    return limit.used() + limit.used() / machines > limit.most();
  });
}

}  // namespace

std::string WhyOutdated(const PoolContext& context, const Object& claim) {
  const auto& payload = claim.As<NodeClaim>();
  const std::string& reason = payload.drifted().reason();
  if (reason == "NodePoolDrifted" || PredatesTemplate(context, claim)) return "an earlier template";
  // A NodeClaim has all its labels only once it is launched.
  for (const Requirement& requirement : context.pool.requirements()) {
    if (payload.launched().holds() &&
        !Satisfies(FindLabel(claim.record(), CanonicalLabel(requirement.key())), requirement))
      return absl::StrCat("its ", requirement.key(), " no longer meets the requirements");
  }
  if (context.node_class != nullptr) {
    const auto& node_class = context.node_class->As<NodeClass>();
    if (Differ(payload.class_hash(), node_class.hash())) return "an earlier NodeClass";
    // Karpenter itself may take 5 minutes to notice a new image.
    if (!payload.image().empty() && !node_class.images().empty() &&
        absl::c_none_of(node_class.images(), [&payload](const std::string& image) {
          return IsSameImage(payload.image(), image);
        })) {
      return "an earlier image";
    }
    if (std::string why = WhyKubeletIsOutdated(context.view, node_class, claim); !why.empty())
      return why;
  }
  if (const Object* node = NodeOf(context.view, claim); node != nullptr && !payload.has_drifted()) {
    if (const absl::string_view mark = nodes::ReplacementMarkOf(*node); !mark.empty())
      return absl::StrCat("marked ", mark);
  }
  return payload.has_drifted() ? absl::StrCat("drifted", reason.empty() ? "" : ": ", reason) : "";
}

Finding& ReportLimit(PoolContext& context, absl::string_view purpose) {
  const std::string limits =
      absl::StrJoin(context.pool.limits(), ", ", [](std::string* out, const auto& limit) {
        absl::StrAppend(out, limit.resource(), " ", limit.text());
      });
  return context.findings
      .Add(codes::kLimitReached, absl::StrCat("the limits of ", context.name(), " (", limits,
                                              ") leave no room ", purpose))
      .About(context.object.record())
      .Hint(KubectlCommand("edit", context.object.record()) + "  # raise spec.limits");
}

void CheckBeforeRollout(PoolContext& context) {
  if (Findings of_budgets; CheckBudgets(context, of_budgets))
    context.findings.preflight.push_back(of_budgets.all.front());
  if (context.claims.empty() || !IsAtLimit(context)) return;
  context.findings
      .AddToPreflight(codes::kNoRoomToSurge, absl::StrCat("the limits of ", context.name(),
                                                          " leave no room for a replacement"))
      .About(context.object.record())
      .Hint(KubectlCommand("edit", context.object.record()) + "  # raise spec.limits");
}

void ExplainDrift(PoolContext& context) {
  Findings& findings = context.findings;
  const bool replacing = absl::c_any_of(findings.machines, [](const MachineFinding& machine) {
    return machine.IsLeaving() && !machine.up_to_date;
  });
  if (findings.counts.outdated() == 0 || replacing || CheckBudgets(context, findings)) return;

  std::vector<const Object*> outdated;
  absl::Time last_activity =
      std::max(context.LastProgress(), absl::FromUnixSeconds(context.LastEdit()));
  for (size_t i = 0; i < context.claims.size(); ++i) {
    if (findings.machines[i].up_to_date) continue;
    outdated.push_back(context.claims[i]);
    last_activity = std::max(
        last_activity, absl::FromUnixSeconds(outdated.back()->As<NodeClaim>().drifted().since()));
  }
  const bool idle = context.view.now() >= last_activity + kMaxNormalPause;
  if (!idle) findings.RecheckAt(last_activity + kMaxNormalPause);

  std::vector<Finding*> protections;
  for (const Object* claim : outdated) {
    if (Finding* finding = CheckProtection(context, *claim, idle)) protections.push_back(finding);
  }
  // Karpenter continues with any unprotected NodeClaim, so protection blocks only if all have it.
  const bool all_protected = protections.size() == outdated.size();
  for (Finding* finding : protections) finding->set_blocks(all_protected);
  if (idle && IsAtLimit(context)) ReportLimit(context, "for a replacement");
}

}  // namespace rollcall::karpenter
