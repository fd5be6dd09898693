#include "services/providers/declared/read.h"

#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "declared/payload.pb.h"
#include "services/common/text.h"
#include "services/providers/common/metadata.h"

namespace rollcall::declared {
namespace {

constexpr int64_t kMaxCount = 1'000'000;
constexpr int kMaxMessages = 10;

bool IsPools(const std::string& key) { return key == "pools"; }
bool IsField(const std::string& key) { return key != "pools"; }

std::string TextOf(const Json& object) {
  return object.Serialize([](const Json::Path& path) { return path.back() != "managedFields"; });
}

// Converts the outputs of expressions, and marks `record` with the first problem. An expression
// that is not in the definition is like one with no output.
class Outputs {
 public:
  // A field that is missing gives null. That is an error where it could hide a rollout.
  enum Null { kIsError, kIsZero };

  Outputs(std::vector<Expressions::Result> results, v1::Record& record)
      : results_(std::move(results)), record_(record) {
    for (const auto& [expression, outputs] : results_) {
      if (!outputs.ok()) Fail(*expression, absl::StrCat("failed: ", outputs.status().message()));
    }
  }

  std::optional<int64_t> Integer(absl::string_view key, Null null, int64_t max = kMaxCount) {
    const auto [expression, value] = Single(key, null);
    if (value == nullptr) return std::nullopt;
    int64_t number = 0;
    if (value->type == Value::kNull ||
        (absl::SimpleAtoi(value->text, &number) && number >= 0 && number <= max))
      return number;
    Fail(*expression, absl::StrCat("is not a whole number from 0 to ", max));
    return std::nullopt;
  }

  std::optional<std::string> Text(absl::string_view key, Null null) {
    const auto [expression, value] = Single(key, null);
    if (value == nullptr) return std::nullopt;
    if (value->type == Value::kOther || value->type == Value::kBoolean)
      Fail(*expression, "is not a string");
    return value->type == Value::kString || value->type == Value::kNumber
               ? Excerpt(value->text, 320)
               : "";
  }

  bool Flag(absl::string_view key) {
    const auto [expression, value] = Single(key, kIsZero);
    if (value == nullptr || value->type == Value::kNull) return false;
    if (value->type != Value::kBoolean) Fail(*expression, "is not true or false");
    return value->text == "true";
  }

  // Each output is a message. `true` stands for the expression itself, and false for none.
  void Messages(absl::string_view key, Null null,
                google::protobuf::RepeatedPtrField<std::string>& messages) {
    for (const auto& [expression, outputs] : results_) {
      if (expression->key != key || !outputs.ok()) continue;
      for (const Value& value : *outputs) {
        if (value.type == Value::kOther || value.type == Value::kNumber) {
          Fail(*expression, "is not a string, true or false");
        } else if (value.type == Value::kNull && null == kIsError) {
          Fail(*expression,
               "is null; add '// empty' if that means none, or else '// \"some text\"'");
        } else if ((value.type == Value::kString || value.text == "true") &&
                   messages.size() < kMaxMessages) {
          messages.Add(
              Excerpt(value.type == Value::kString ? value.text : OneLine(*expression), 500));
        }
      }
    }
  }

  void Fail(absl::string_view key, absl::string_view problem) {
    for (const auto& [expression, outputs] : results_) {
      if (expression->key == key) Fail(*expression, problem);
    }
  }

 private:
  static std::string OneLine(const Expression& expression) {
    std::string text = expression.text;
    absl::c_replace(text, '\n', ' ');
    absl::RemoveExtraAsciiWhitespace(&text);
    return text;
  }

  void Fail(const Expression& expression, absl::string_view problem) {
    if (!record_.problem().empty()) return;
    MarkMalformed(absl::StrCat("the expression for ", expression.key, ", `",
                               Excerpt(OneLine(expression), 200), "`, ", Excerpt(problem, 300)),
                  record_);
  }

  std::pair<const Expression*, const Value*> Single(absl::string_view key, Null null) {
    for (const auto& [expression, outputs] : results_) {
      if (expression->key != key || !outputs.ok() || outputs->empty()) continue;
      if (outputs->size() > 1) Fail(*expression, "has several outputs");
      if (null == kIsError && outputs->front().type == Value::kNull)
        Fail(*expression, "is null; if the field can be missing, add '// 0' or '// empty'");
      return {expression, &outputs->front()};
    }
    return {};
  }

  std::vector<Expressions::Result> results_;
  v1::Record& record_;
};

// `input` is the object, or one of its pools. `object_name` is empty in the first case.
void ReadFields(const Definition& definition, const std::string& input, const std::string& object,
                const std::string& object_name, v1::Record& record) {
  Outputs outputs(definition.expressions->Run(IsField, input, object), record);
  const std::string name = outputs.Text("name", Outputs::kIsError).value_or("");
  if (name.empty() || absl::StrContains(name, '/')) {
    outputs.Fail("name", "is empty or has a slash");
  } else {
    record.set_name(name);
  }
  record.set_cluster(outputs.Text("cluster", Outputs::kIsZero).value_or(""));

  Pool pool;
  pool.set_has_counters(definition.HasCounters());
  pool.set_object_name(object_name);
  const auto count = [&outputs](absl::string_view key, Outputs::Null null, const auto& set) {
    if (const auto number = outputs.Integer(key, null)) set(static_cast<int32_t>(*number));
  };
  count("size", Outputs::kIsError, [&pool](int32_t n) { pool.set_size(n); });
  count("total", Outputs::kIsZero, [&pool](int32_t n) { pool.set_total(n); });
  count("ready", Outputs::kIsZero, [&pool](int32_t n) { pool.set_ready(n); });
  count("up-to-date", Outputs::kIsZero, [&pool](int32_t n) { pool.set_up_to_date(n); });
  if (const auto observed = outputs.Integer("observed-generation", Outputs::kIsZero, INT64_MAX))
    pool.set_observed_generation(*observed);
  pool.set_version(outputs.Text("version", Outputs::kIsError).value_or(""));
  pool.set_current_version(outputs.Text("current-version", Outputs::kIsError).value_or(""));
  pool.set_template_(outputs.Text("template", Outputs::kIsError).value_or(""));
  pool.set_role(CanonicalRole(outputs.Text("role", Outputs::kIsZero).value_or("")));
  pool.set_paused(outputs.Flag("paused"));
  outputs.Messages("blockers", Outputs::kIsError, *pool.mutable_blockers());
  outputs.Messages("warnings", Outputs::kIsZero, *pool.mutable_warnings());

  if (const std::optional<Join>& join = definition.join) {
    Members& members = *pool.mutable_members();
    members.set_group(join->kind.group);
    members.set_kind(join->kind.name);
    members.set_namespace_(
        outputs.Text("namespace", Outputs::kIsError).value_or(record.namespace_()));
    members.set_key(join->key);
    const std::optional<std::string> value = outputs.Text("value", Outputs::kIsError);
    if (value.value_or("").empty()) outputs.Fail("value", "is empty");
    members.set_value(value.value_or(record.name()));
  }
  record.set_payload(pool.SerializeAsString());
}

}  // namespace

void ReadPool(const Definition& definition, const Json& object, v1::Record& record) {
  const std::string text = TextOf(object);
  ReadFields(definition, text, text, "", record);
}

std::vector<v1::Record> ReadPools(const Definition& definition, const Json& object,
                                  const v1::Record& metadata) {
  const std::string text = TextOf(object);
  const std::vector<Expressions::Result> results = definition.expressions->Run(IsPools, text, text);
  // If any pool has no name, this record stands for them all.
  v1::Record whole = metadata;
  whole.set_uid(metadata.uid() + "/");
  whole.set_alias(std::string(kUnknownPools));
  Outputs outputs(results, whole);

  std::vector<v1::Record> records;
  std::set<std::string> names;
  for (const Value& pool : results[0].outputs.value_or(std::vector<Value>())) {
    v1::Record& record = records.emplace_back(metadata);
    record.clear_name();
    ReadFields(definition, pool.type == Value::kString ? JsonQuote(pool.text) : pool.text, text,
               metadata.name(), record);
    record.set_uid(absl::StrCat(metadata.uid(), "/", record.name()));
    if (record.name().empty()) MarkMalformed(record.problem(), whole);
    if (!names.insert(record.name()).second) outputs.Fail("pools", "gives two pools one name");
  }
  return whole.problem().empty() ? records : std::vector{whole};
}

void ReadMachine(const Expressions& expressions, const Json& object, v1::Record& record) {
  const std::string text = TextOf(object);
  Outputs outputs(expressions.Run(IsField, text, text), record);
  Machine machine;
  machine.set_ready(outputs.Flag("ready"));
  machine.set_failed(outputs.Flag("failed"));
  machine.set_node(outputs.Text("node", Outputs::kIsZero).value_or(""));
  machine.set_starting(expressions.Has("starting")
                           ? outputs.Flag("starting")
                           : expressions.Has("node") && machine.node().empty());
  // A machine in service that has no version would count as up to date.
  machine.set_version(
      outputs.Text("version", machine.ready() ? Outputs::kIsError : Outputs::kIsZero).value_or(""));
  if (std::optional<std::string> own = outputs.Text("template", Outputs::kIsZero))
    machine.set_template_(*std::move(own));
  if (!machine.ready() || machine.failed() || record.deleting_since() != 0)
    machine.set_message(outputs.Text("message", Outputs::kIsZero).value_or(""));
  record.set_alias(outputs.Text("provider-id", Outputs::kIsZero).value_or(""));
  record.set_payload(machine.SerializeAsString());
  // Not every controller marks its reference as the controlling one.
  for (const Json& reference : object["metadata"]["ownerReferences"].Items()) {
    if (!record.has_owner()) SetOwner(reference, record);
  }
}

}  // namespace rollcall::declared
