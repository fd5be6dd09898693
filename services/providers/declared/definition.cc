#include "services/providers/declared/definition.h"

#include <map>
#include <sstream>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/providers/common/node.h"

namespace rollcall::declared {
namespace {

using Keys = std::vector<std::string>;

constexpr size_t kMaxDefinitions = 50;
constexpr size_t kMaxExpressionsInList = 20;
constexpr size_t kMaxExpressionBytes = 4096;

template <typename... Parts>
absl::Status ErrorAt(const YAML::Node& node, const Parts&... parts) {
  return InvalidArgument(std::max(node.Mark().line, 0) + 1, ": ", parts...);
}

// After a stray comma, yaml-cpp finds empty documents without end, and LoadAll() keeps them all.
absl::Status CheckDocumentsEnd(const std::string& yaml) {
  std::istringstream input(yaml);
  YAML::Parser parser(input);
  struct : YAML::EventHandler {
    void OnDocumentStart(const YAML::Mark& mark) override { start = mark; }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
    void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
    void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  const std::string& /*value*/) override {}
    void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                         YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                    YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {}
    void OnMapEnd() override {}
    YAML::Mark start;
  } handler;
  for (size_t documents = 0; parser.HandleNextDocument(handler); ++documents) {
    if (documents > yaml.size())
      return InvalidArgument(handler.start.line + 1,
                             ": not valid YAML; remove the stray character");
  }
  return absl::OkStatus();
}

// The fields of a map. Each is taken once, so that the rest can be reported as unknown.
class Fields {
 public:
  static absl::StatusOr<Fields> Of(const YAML::Node& map, const char* what) {
    if (!map.IsMap()) return ErrorAt(map, what, " must be a map, with lines like 'key: value'");
    Fields fields;
    for (const auto& field : map) {
      const std::string key = field.first.Scalar();
      if (!fields.untaken_.try_emplace(key, field.first, field.second).second)
        return ErrorAt(field.first, "'", Excerpt(key, 60), "' appears twice; remove one");
      if (field.second.IsNull())
        return ErrorAt(field.first, "'", Excerpt(key, 60), "' has no value");
    }
    return fields;
  }

  std::optional<YAML::Node> Take(const std::string& key) {
    known_.push_back(key);
    auto taken = untaken_.extract(key);
    return taken.empty() ? std::nullopt : std::optional(taken.mapped().second);
  }

  absl::Status TakeExpressions(const Keys& keys, std::vector<Expression>& expressions) {
    for (const std::string& key : keys) {
      const std::optional<YAML::Node> value = Take(key);
      if (!value) continue;
      const bool is_list = value->IsSequence() && (key == "blockers" || key == "warnings");
      if (is_list && value->size() > kMaxExpressionsInList)
        return ErrorAt(*value, key, " has over ", kMaxExpressionsInList,
                       " expressions; join some with commas");
      for (size_t i = 0; i < (is_list ? value->size() : 1); ++i) {
        const YAML::Node item = is_list ? (*value)[i] : *value;
        if (!item.IsScalar() || absl::StripAsciiWhitespace(item.Scalar()).empty())
          return ErrorAt(item, key, " must be a jq expression; put it in single quotes");
        if (item.Scalar().size() > kMaxExpressionBytes)
          return ErrorAt(item, key, " is over 4 KiB; shorten it");
        expressions.push_back({key, item.Scalar(), item.Mark().line + 1});
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckAllTaken() const {
    if (untaken_.empty()) return absl::OkStatus();
    const auto& [key, field] = *untaken_.begin();
    const std::vector<std::string> near = SimilarNames(key, known_);
    return ErrorAt(
        field.first, "'", Excerpt(key, 60), "' is not a key here; ",
        near.empty() ? "use " + absl::StrJoin(known_, ", ") : "did you mean " + near[0] + "?");
  }

 private:
  std::map<std::string, std::pair<YAML::Node, YAML::Node>> untaken_;
  Keys known_;
};

bool IsName(absl::string_view text, absl::string_view also = "") {
  return !text.empty() && absl::c_all_of(text, [also](char c) {
    return absl::ascii_isalnum(c) || also.find(c) != absl::string_view::npos;
  });
}

absl::StatusOr<KindName> TakeKind(const YAML::Node& map, Fields& fields) {
  const std::optional<YAML::Node> given = fields.Take("kind");
  const std::optional<YAML::Node> plural = fields.Take("plural");
  KindName kind;
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(given ? given->Scalar() : "", absl::MaxSplits('.', 1));
  std::tie(kind.name, kind.group) = parts;
  if (!IsName(kind.name) || !absl::ascii_isupper(kind.name[0]) || !IsName(kind.group, ".-") ||
      kind.group.find('.') == std::string::npos) {
    return ErrorAt(given.value_or(map),
                   "kind must be the CRD's kind and group, like WorkerPool.example.com");
  }
  kind.plural = plural ? plural->Scalar() : absl::AsciiStrToLower(kind.name) + "s";
  if (!IsName(kind.plural, "-")) return ErrorAt(plural.value_or(map), "plural must be one word");
  return kind;
}

absl::Status TakeJoinKey(const YAML::Node& map, Fields& fields, Join& join) {
  const std::optional<YAML::Node> owner = fields.Take("owner");
  const std::optional<YAML::Node> label = fields.Take("label");
  const std::optional<YAML::Node> annotation = fields.Take("annotation");
  if (absl::c_count(std::array{owner.has_value(), label.has_value(), annotation.has_value()},
                    true) != 1 ||
      (owner && owner->Scalar() != "true"))
    return ErrorAt(map, "give exactly one of 'owner: true', 'label: KEY' and 'annotation: KEY'");
  if (owner) return absl::OkStatus();
  const YAML::Node key = label.value_or(annotation.value_or(map));
  join.by = label ? Join::kLabel : Join::kAnnotation;
  join.key = key.Scalar();
  return IsName(join.key, "./-_")
             ? absl::OkStatus()
             : ErrorAt(key, "give only the key here, and its value under 'value'");
}

// The expressions that are run on the pool go to `of_pool`.
absl::StatusOr<Join> ParseJoin(const YAML::Node& map, bool of_nodes,
                               std::vector<Expression>& of_pool) {
  ASSIGN_OR_RETURN(Fields fields, Fields::Of(map, of_nodes ? "nodes" : "machines"));
  Join join{.kind = {.name = std::string(nodes::kNode.name)}};
  RETURN_IF_ERROR(TakeJoinKey(map, fields, join));
  if (join.by != Join::kOwner) RETURN_IF_ERROR(fields.TakeExpressions({"value"}, of_pool));
  std::vector<Expression> own;
  if (!of_nodes) {
    ASSIGN_OR_RETURN(join.kind, TakeKind(map, fields));
    if (join.by != Join::kOwner) RETURN_IF_ERROR(fields.TakeExpressions({"namespace"}, of_pool));
    RETURN_IF_ERROR(fields.TakeExpressions(
        {"ready", "starting", "failed", "node", "provider-id", "version", "template", "message"},
        own));
  }
  RETURN_IF_ERROR(fields.CheckAllTaken());
  if (own.empty()) return join;
  join.expressions = std::make_shared<Expressions>(std::move(own));
  if (!join.expressions->Has("ready"))
    return ErrorAt(map,
                   "machines needs 'ready', an expression that is true for a machine in service");
  return join;
}

absl::StatusOr<Definition> ParseDefinition(const YAML::Node& map) {
  ASSIGN_OR_RETURN(Fields fields, Fields::Of(map, "a definition"));
  Definition definition{.line = map.Mark().line + 1};
  ASSIGN_OR_RETURN(definition.kind, TakeKind(map, fields));
  if (const std::optional<YAML::Node> names = fields.Take("short-names")) {
    for (const YAML::Node& name : names->IsSequence() ? *names : YAML::Node())
      definition.short_names.push_back(absl::AsciiStrToLower(name.Scalar()));
    if (!names->IsSequence()) return ErrorAt(*names, "short-names must be a list, like [wp]");
  }
  std::vector<Expression> expressions;
  RETURN_IF_ERROR(
      fields.TakeExpressions({"pools", "name", "cluster", "role", "size", "total", "ready",
                              "up-to-date", "observed-generation", "version", "current-version",
                              "template", "paused", "blockers", "warnings"},
                             expressions));
  const std::optional<YAML::Node> machines = fields.Take("machines");
  const std::optional<YAML::Node> nodes = fields.Take("nodes");
  RETURN_IF_ERROR(fields.CheckAllTaken());
  if (machines && nodes) return ErrorAt(*nodes, "give machines or nodes, and not both");
  if (machines || nodes) {
    ASSIGN_OR_RETURN(definition.join,
                     ParseJoin(machines.value_or(nodes.value_or(map)), !machines, expressions));
  }

  definition.expressions = std::make_shared<Expressions>(std::move(expressions));
  const Expressions& all = *definition.expressions;
  if (all.Has("pools") != all.Has("name"))
    return ErrorAt(map, "pools and name go together; add the other");
  if (all.Has("pools") && definition.join && definition.join->by == Join::kOwner)
    return ErrorAt(map,
                   "an owner does not tell one object's pools apart; use a label or an annotation");
  if (!definition.join && !definition.HasCounters() && !all.Has("blockers"))
    return ErrorAt(
        map, "nothing would show a rollout; add machines, nodes, blockers, or size and ready");
  return definition;
}

}  // namespace

absl::StatusOr<std::vector<Definition>> ParseDefinitions(const std::string& yaml) {
  std::vector<Definition> definitions;
  try {
    RETURN_IF_ERROR(CheckDocumentsEnd(yaml));
    for (const YAML::Node& document : YAML::LoadAll(yaml)) {
      if (document.IsNull()) continue;
      for (size_t i = 0; i < (document.IsSequence() ? document.size() : 1); ++i) {
        const YAML::Node map = document.IsSequence() ? document[i] : document;
        if (definitions.size() == kMaxDefinitions)
          return ErrorAt(map, "a file can define at most ", kMaxDefinitions, " kinds");
        ASSIGN_OR_RETURN(definitions.emplace_back(), ParseDefinition(map));
      }
    }
  } catch (const YAML::Exception& error) {
    return InvalidArgument(error.mark.line + 1, ": not valid YAML: ", error.msg,
                           "; an expression with ': ' or ' #' in it needs single quotes");
  }
  if (definitions.empty()) return InvalidArgument("1: the file defines no kind");
  return definitions;
}

}  // namespace rollcall::declared
