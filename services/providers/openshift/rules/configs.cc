// The window between a change of config and the new target, in which the pool still says Updated.

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/envelope.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

// Rendering is delayed by 5 seconds, and an edit that changes nothing never brings a new target.
constexpr absl::Duration kSettle = absl::Seconds(30);

Finding& ReportUnrendered(const Object& pool, const std::string& what, Findings& findings) {
  findings.awaiting_controller = true;
  return findings
      .Add(codes::kConfigNotRendered,
           absl::StrCat(what, ", and ", ShortName(pool.record()), " has not rendered that yet"))
      .Hint("if this lasts, read the log of machine-config-controller");
}

// Returns whether its controller has written the config's MachineConfig.
bool CheckIsAccepted(const Object& object, Findings& findings) {
  const auto& config = object.As<Config>();
  const v1::Record& record = object.record();
  ReportDeletion(record, findings);
  // Older releases write no observedGeneration, which is no sign of staleness.
  if (!config.reported() ||
      (config.has_observed_generation() && config.observed_generation() < record.generation())) {
    ReportUnobserved(record, config.observed_generation(), findings);
    return false;
  }
  if (!config.has_failure()) return true;
  findings
      .Add(codes::kConfigFailed,
           ShortName(record) + " has failed, which can stop all rendering for its pools")
      .About(record)
      .Since(TimeIfKnown(config.failure().since()))
      .Quote(config.failure().message())
      .Hint(KubectlCommand("edit", record));
  return false;
}

bool IsRendered(const Object& object, const Object& pool) {
  const auto& sources = pool.As<ConfigPool>().sources();
  const std::string prefix =
      absl::StrCat("99-", pool->name(), "-generated-",
                   KindOf(object.record()) == kKubeletConfig ? "kubelet" : "containerruntime");
  const auto is_for_pool = [&prefix](const std::string& name) {
    return absl::StartsWith(name, prefix);
  };
  const auto& generated = object.As<Config>().generated();
  const auto own = absl::c_find_if(generated, is_for_pool);
  if (own != generated.end()) return absl::c_linear_search(sources, *own);
  return sources.empty() || absl::c_any_of(sources, is_for_pool);
}

// Returns the MachineConfigs that the pool selects.
View::Objects CheckMachineConfigs(View& view, const Object& object, Findings& findings) {
  const auto& pool = object.As<ConfigPool>();
  View::Objects selected = view.All(kMachineConfig, "");
  std::erase_if(selected, [&pool](const Object* config) {
    return !Selects(pool.config_selector(), config->record());
  });
  for (const Object* config : selected) {
    if (absl::c_linear_search(pool.sources(), (*config)->name())) continue;
    ReportUnrendered(object, ShortName(config->record()) + " is new", findings)
        .About(config->record())
        .Since(TimeIfKnown((*config)->created()));
  }

  std::vector<std::string> gone;
  for (const std::string& name : pool.sources()) {
    if (absl::c_none_of(selected, [&name](const Object* c) { return (*c)->name() == name; }))
      gone.push_back(name);
  }
  // A file that lacks most of them was saved without them.
  if (view.source().state().recorded() && 2 * std::ssize(gone) > pool.sources_size()) {
    findings
        .Add(codes::kEvidenceLimited,
             "the file lacks MachineConfigs, so a change to them may not show")
        .Hint("kubectl get mcp,mc,kubeletconfigs,containerruntimeconfigs,nodes -o yaml");
  } else if (!gone.empty()) {
    ReportUnrendered(
        object, absl::StrCat(ShortName(kMachineConfig.name, Enumerate(gone)), " has been removed"),
        findings);
  }
  return selected;
}

// A pool lists its MachineConfigs by name alone, so only history shows that one was edited.
void CheckEdits(View& view, const Object& pool, const View::Objects& configs, Findings& findings) {
  Memory before;
  if (!before.ParseFromString(view.MemoryOf(pool).provider())) before.Clear();
  const int64_t now = absl::ToUnixSeconds(view.now());
  Memory memory = before;
  if (memory.first_seen() == 0) memory.set_first_seen(now);
  memory.set_target(pool.As<ConfigPool>().target());
  memory.clear_configs();
  for (const Object* config : configs) {
    Memory::Seen& seen = *memory.add_configs();
    seen.set_name(ShortName(config->record()));
    seen.set_created((*config)->created());
    seen.set_generation((*config)->generation());
    const auto earlier = absl::c_find_if(
        before.configs(), [&seen](const auto& s) { return s.name() == seen.name(); });
    if (earlier == before.configs().end() ||
        earlier->SerializeAsString() == seen.SerializeAsString())
      continue;
    memory.set_edited(seen.name());
    memory.set_edited_at(now);
  }
  if (memory.target() != before.target()) {
    memory.clear_edited();
    memory.clear_edited_at();
  }
  findings.provider_memory = memory.SerializeAsString();

  if (const absl::Time known = absl::FromUnixSeconds(memory.first_seen() + 1) + kSettle;
      view.now() < known) {
    findings.settle = kSettle;
    findings.RecheckAt(known);
  }
  const absl::Time settled = absl::FromUnixSeconds(memory.edited_at() + 1) + kSettle;
  if (view.now() >= settled) return;
  findings.RecheckAt(settled);
  ReportUnrendered(pool, memory.edited() + " was edited", findings)
      .Since(TimeIfKnown(memory.edited_at()));
}

}  // namespace

void CheckConfigs(View& view, const Object& pool, Findings& findings) {
  View::Objects configs;
  for (const Kind kind : {kKubeletConfig, kRuntimeConfig}) {
    for (const Object* config : view.All(kind, "")) {
      if (!Selects(config->As<Config>().pool_selector(), pool.record())) continue;
      configs.push_back(config);
      if (CheckIsAccepted(*config, findings) && !IsRendered(*config, pool))
        ReportUnrendered(pool, ShortName(config->record()) + " is new", findings)
            .About(config->record());
    }
  }
  for (const Object* config : CheckMachineConfigs(view, pool, findings)) configs.push_back(config);
  CheckEdits(view, pool, configs, findings);
}

Findings JudgeConfig(View& view, const Object& config) {
  Findings findings;
  CheckIsAccepted(config, findings);
  bool selects_any = false;
  for (const Object* pool : view.All(kConfigPool, "")) {
    if (!Selects(config.As<Config>().pool_selector(), pool->record())) continue;
    selects_any = true;
    findings.Merge(JudgeConfigPool(view, *pool));
  }
  if (selects_any || findings.Blocked()) return findings;
  findings.Add(codes::kNotFound, ShortName(config.record()) + " selects no MachineConfigPool")
      .About(config.record())
      .Hint("kubectl get machineconfigpools --show-labels");
  return findings;
}

}  // namespace rollcall::openshift
