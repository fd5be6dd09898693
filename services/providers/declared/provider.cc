#include "services/providers/declared/provider.h"

#include "declared/payload.pb.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/providers/common/node.h"
#include "services/providers/common/providers.h"
#include "services/providers/declared/read.h"
#include "services/providers/declared/rules.h"

namespace rollcall::declared {
namespace {

constexpr size_t kMaxDefinitionFileBytes = size_t{256} << 10U;

KindInfo Info(const KindName& kind, v1::Record::Category category) {
  return {.group = kind.group,
          .name = kind.name,
          .plural = kind.plural,
          .category = category,
          .confirm_order = category == v1::Record::CATEGORY_POOL ? 3 : 1,
          .declared = true};
}

bool HasMachines(const Definition& definition) {
  return definition.join && definition.join->kind.kind() != nodes::kNode;
}

class DeclaredProvider final : public Provider {
 public:
  DeclaredProvider() : definitions_(ParseDefinitions(BuiltinYaml()).value()) {}

  absl::Status Declare(const std::string& path, const Providers& builtin) override {
    const absl::StatusOr<std::string> text = ReadTextFile(path);
    RETURN_IF_ERROR(Annotate("cannot read " + path, text.status()));
    if (text->size() > kMaxDefinitionFileBytes)
      return InvalidArgument(path, " is over 256 KiB; --kinds takes definitions, and -f objects");
    const absl::Status status = AddDefinitions(*text, builtin);
    return status.ok() ? status : InvalidArgument(path, ":", status.message());
  }

  bool HandlesDeclaredRecords() const override { return true; }

  std::vector<KindInfo> Kinds() const override {
    std::vector<KindInfo> kinds;
    for (const Definition& definition : definitions_) {
      kinds.emplace_back(Info(definition.kind, v1::Record::CATEGORY_POOL)).short_names =
          definition.short_names;
      if (!definition.join || !HasMachines(definition)) continue;
      KindInfo& machines =
          kinds.emplace_back(Info(definition.join->kind, v1::Record::CATEGORY_MACHINE));
      machines.machines_of = definition.kind.Qualified();
      machines.is_target = definition.join->expressions != nullptr;
      if (!machines.is_target) machines.required_group = definition.kind.group;
      if (definition.expressions->Has("namespace"))
        machines.all_namespaces_group = definition.kind.group;
    }
    return kinds;
  }

  bool ShouldKeep(Kind kind, const Json& /*object*/) const override {
    return !HasSeveralPools(kind);
  }

  void Read(const Json& object, v1::Record& record) const override {
    if (const Definition* definition = FindPool(KindOf(record)))
      ReadPool(*definition, object, record);
    if (const Expressions* expressions = FindMachine(KindOf(record)))
      ReadMachine(*expressions, object, record);
  }

  std::vector<v1::Record> Derive(const Json& object, const v1::Record& metadata) const override {
    if (!metadata.declared() || !HasSeveralPools(KindOf(metadata))) return {};
    return ReadPools(*FindPool(KindOf(metadata)), object, metadata);
  }

  // A machine's label is copied too, since machines are indexed by their annotations.
  void AddPoolKeys(const Json& object, v1::Record& record) const override {
    for (const Definition& definition : definitions_) {
      const std::optional<Join>& join = definition.join;
      if (!join || join->by == Join::kOwner || join->kind.kind() != KindOf(record) ||
          (join->by == Join::kLabel && !HasMachines(definition)) ||
          FindAnnotation(record, join->key) != nullptr)
        continue;
      const Json value =
          object["metadata"][join->by == Join::kLabel ? "labels" : "annotations"][join->key];
      if (!value.exists()) continue;
      v1::Record::Pair& pair = *record.add_annotations();
      pair.set_key(join->key);
      pair.set_value(Excerpt(value.String(), 320));
    }
  }

  std::string Describe(const Object& object) const override {
    const char* deleting = object->deleting_since() != 0 ? "; being deleted" : "";
    if (!IsPool(object.record())) {
      const auto& machine = object.As<Machine>();
      return absl::StrCat(machine.failed() ? "failed" : (machine.ready() ? "ready" : "not ready"),
                          deleting);
    }
    const auto& pool = object.As<Pool>();
    return absl::StrCat("generation ", object->generation(),
                        pool.has_size() ? absl::StrCat("; wants ", pool.size()) : "",
                        pool.version().empty() ? "" : "; version ", pool.version(),
                        pool.paused() ? "; paused" : "",
                        pool.blockers().empty() ? "" : "; " + pool.blockers(0), deleting);
  }

  Findings Judge(View& view, const Object& object) const override {
    return IsPool(object.record()) ? JudgePool(view, object) : JudgeMachine(view, object);
  }

  Findings FindOrphans(View& view, const v1::Record& deleted) const override {
    return FindOrphanedMachines(view, deleted);
  }

 private:
  const Definition* FindPool(Kind kind) const {
    for (const Definition& definition : definitions_) {
      if (definition.kind.kind() == kind) return &definition;
    }
    return nullptr;
  }

  const Expressions* FindMachine(Kind kind) const {
    for (const Definition& definition : definitions_) {
      const std::optional<Join>& join = definition.join;
      if (join && join->kind.kind() == kind && join->expressions != nullptr)
        return join->expressions.get();
    }
    return nullptr;
  }

  bool HasMachineTemplate(const Definition& definition) const {
    if (!definition.join) return false;
    const Expressions* own = definition.join->expressions.get();
    const Expressions* expressions =
        own != nullptr ? own : FindMachine(definition.join->kind.kind());
    return expressions != nullptr && expressions->Has("template");
  }

  bool HasSeveralPools(Kind kind) const {
    const Definition* definition = FindPool(kind);
    return definition != nullptr && definition->expressions->Has("pools");
  }

  // A user's definition replaces a built-in one. An error begins with a line.
  absl::Status AddDefinitions(const std::string& yaml, const Providers& builtin) {
    ASSIGN_OR_RETURN(std::vector<Definition> definitions, ParseDefinitions(yaml));
    for (Definition& definition : definitions) {
      const Kind kind = definition.kind.kind();
      if (!users_kinds_.insert(definition.kind.Qualified()).second)
        return InvalidArgument(definition.line, ": ", definition.kind.Qualified(),
                               " is defined twice");
      std::erase_if(definitions_,
                    [kind](const Definition& each) { return each.kind.kind() == kind; });
      RETURN_IF_ERROR(Annotate(absl::StrCat(definition.line), CheckKinds(definition, builtin)));
      for (const Expression& each : definition.expressions->all()) {
        if (each.key == "template" && !HasMachineTemplate(definition))
          return InvalidArgument(each.line,
                                 ": template is compared with a machine's own; add template under "
                                 "machines, or remove it");
      }
      RETURN_IF_ERROR(definition.expressions->Check());
      if (definition.join && definition.join->expressions != nullptr)
        RETURN_IF_ERROR(definition.join->expressions->Check());
      definitions_.push_back(std::move(definition));
    }
    return absl::OkStatus();
  }

  absl::Status CheckKinds(const Definition& definition, const Providers& builtin) const {
    const auto compiled = [&builtin](Kind kind) {
      std::optional<KindInfo> info = builtin.Describe(kind);
      return info && !info->declared ? info : std::nullopt;
    };
    if (compiled(definition.kind.kind()) || FindMachine(definition.kind.kind()) != nullptr)
      return InvalidArgument("Rollcall already reads ", definition.kind.Qualified());

    if (!definition.join || !HasMachines(definition)) return absl::OkStatus();

    const Kind kind = definition.join->kind.kind();
    const std::string name = definition.join->kind.Qualified();
    const std::optional<KindInfo> known = compiled(kind);
    if (kind == definition.kind.kind() || FindPool(kind) != nullptr ||
        (known && known->category != v1::Record::CATEGORY_MACHINE))
      return InvalidArgument(name, " is not a kind of machine");
    const bool is_read = known || FindMachine(kind) != nullptr;
    if (is_read && definition.join->expressions != nullptr)
      return InvalidArgument("Rollcall already reads ", name,
                             "; under machines, say only how to find them");
    if (!is_read && definition.join->expressions == nullptr)
      return InvalidArgument("Rollcall does not know ", name, "; under machines, add 'ready'");
    return absl::OkStatus();
  }

  std::vector<Definition> definitions_;
  std::set<std::string> users_kinds_;
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<DeclaredProvider>(); }

}  // namespace rollcall::declared
