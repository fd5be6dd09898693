#include "services/providers/openshift/provider.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "rollcall/v1/fleet.pb.h"
#include "services/providers/common/events.h"
#include "services/providers/openshift/describe.h"
#include "services/providers/openshift/read.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

using Record = v1::Record;

// A change propagates from the last of these to the first.
enum ConfirmOrder { kEvidence, kMachines, kPools, kMachineConfigs, kConfigs, kCluster };

KindInfo Info(Kind kind, Record::Category category, ConfirmOrder confirm_order) {
  const bool in_namespace = kind.group == kMachineGroup || kind == kAutoscaler;
  const bool is_config = kind == kKubeletConfig || kind == kRuntimeConfig;
  return {.group = std::string(kind.group),
          .name = std::string(kind.name),
          .plural = absl::AsciiStrToLower(kind.name) + "s",
          .versions = {in_namespace && kind != kControlPlane ? "v1beta1" : "v1"},
          .category = category,
          .namespaced = in_namespace,
          .is_target = category != Record::CATEGORY_SUPPORTING || is_config,
          .confirm_order = confirm_order,
          .fixed_namespace = std::string(in_namespace ? kMachineNamespace : "")};
}

class OpenShiftProvider final : public Provider {
 public:
  absl::string_view Name() const override { return "openshift"; }

  std::vector<KindInfo> Kinds() const override {
    KindInfo control_plane = Info(kControlPlane, Record::CATEGORY_POOL, kPools);
    control_plane.short_names = {"cpms"};
    KindInfo config_pool = Info(kConfigPool, Record::CATEGORY_POOL, kPools);
    config_pool.short_names = {"mcp"};
    config_pool.reader_version = 1;
    config_pool.unread_by_older_collectors =
        "unrendered edits, image builds and the progress of an upgrade";
    KindInfo machine_config = Info(kMachineConfig, Record::CATEGORY_SUPPORTING, kMachineConfigs);
    machine_config.has_large_objects = true;
    KindInfo config_node = Info(kConfigNode, Record::CATEGORY_SUPPORTING, kEvidence);
    config_node.versions = {"v1", "v1alpha1"};
    KindInfo event = EventKind();
    event.field_selector = absl::StrCat("reason=", kDrainRequeued);
    event.required_group = std::string(kMachineGroup);
    event.fixed_namespace = std::string(kMachineNamespace);
    KindInfo csr = Info(kCsr, Record::CATEGORY_SUPPORTING, kEvidence);
    csr.required_group = std::string(kMachineGroup);
    KindInfo cluster = Info(kClusterVersion, Record::CATEGORY_CLUSTER, kCluster);
    cluster.cluster_provider = "openshift";
    return {Info(kMachineSet, Record::CATEGORY_POOL, kPools),
            Info(kMachine, Record::CATEGORY_MACHINE, kMachines),
            control_plane,
            Info(kAutoscaler, Record::CATEGORY_SUPPORTING, kEvidence),
            csr,
            config_pool,
            machine_config,
            config_node,
            event,
            Info(kKubeletConfig, Record::CATEGORY_SUPPORTING, kConfigs),
            Info(kRuntimeConfig, Record::CATEGORY_SUPPORTING, kConfigs),
            cluster,
            Info(kInfrastructure, Record::CATEGORY_SUPPORTING, kEvidence)};
  }

  std::vector<const Code*> Codes() const override {
    return {&codes::kCsrPending,        &codes::kServingCsrPending, &codes::kTemplateNotApplied,
            &codes::kNodeConfigPending, &codes::kConfigNotRendered, &codes::kConfigFailed,
            &codes::kNodeDegraded,      &codes::kClusterUpgrading,  &codes::kNodeInTwoPools,
            &codes::kNotUpgradeable};
  }

  bool ShouldKeep(Kind kind, const Json& object) const override {
    if (kind == kEvent) return object["reason"].String() == kDrainRequeued;
    return kind != kCsr || IsKubeletCsr(object);
  }

  std::vector<std::string> NodeAnnotations() const override {
    constexpr absl::string_view kAnnotations[] = {
        kMachineAnnotation, kCurrentConfig, kDesiredConfig, kCurrentImage, kDesiredImage,
        kDesiredDrain,      kAppliedDrain,  kConfigState,   kConfigError};
    return {std::begin(kAnnotations), std::end(kAnnotations)};
  }

  void Read(const Json& object, v1::Record& record) const override {
    const Kind kind = KindOf(record);
    if (kind == kMachine) ReadMachine(object, record);
    if (kind == kMachineSet || kind == kControlPlane) ReadSet(object, record);
    if (kind == kAutoscaler) ReadAutoscaler(object, record);
    if (kind == kCsr) ReadCsr(object, record);
    if (kind == kConfigPool) ReadConfigPool(object, record);
    if (kind == kKubeletConfig || kind == kRuntimeConfig) ReadConfig(object, record);
    if (kind == kMachineConfig) ReadMachineConfig(object, record);
    if (kind == kConfigNode) ReadMachineConfigNode(object, record);
    if (kind == kEvent) ReadEvent(object, record);
    if (kind == kClusterVersion) ReadClusterVersion(object, record);
    if (kind == kInfrastructure) ReadInfrastructure(object, record);
  }

  // A providerSpec has no schema, and some platforms put passwords or custom data into it.
  bool IsSafeToRecord(Kind kind, const Json::Path& path) const override {
    if (kind == kMachineConfig) return path[0] == "metadata";
    const auto spec = absl::c_find(path, "providerSpec");
    return path.end() - spec < 3 || IsPartOfShape(spec[2]);
  }

  std::string Describe(const Object& object) const override { return DescribeObject(object); }

  Findings Judge(View& view, const Object& object) const override {
    const Kind kind = KindOf(object.record());
    if (kind == kMachine) return JudgeMachine(view, object);
    if (kind == kMachineSet) return JudgeMachineSet(view, object);
    if (kind == kControlPlane) return JudgeControlPlane(view, object);
    if (kind == kConfigPool) return JudgeConfigPool(view, object);
    return kind == kClusterVersion ? JudgeClusterVersion(view, object) : JudgeConfig(view, object);
  }

  Findings FindOrphans(View& view, const v1::Record& deleted_set) const override {
    return FindOrphanedMachines(view, deleted_set);
  }

  bool OwnsNode(View& view, const Object& node) const override {
    return MachineOf(view, node) != nullptr;
  }

  void Summarize(const Source& source, v1::Source& summary) const override {
    for (const Object* object : source.Lookup(keys::OfKind(kInfrastructure))) {
      summary.set_infrastructure_name(object->As<Infrastructure>().name());
      summary.set_platform(object->As<Infrastructure>().platform());
    }
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<OpenShiftProvider>(); }

}  // namespace rollcall::openshift
