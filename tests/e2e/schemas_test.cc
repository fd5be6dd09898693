// Checks that the objects in the Karpenter and OpenShift tests could exist in a cluster. `Schemas`
// runs anywhere. `UpstreamSchemas` needs the providers' CRDs, so CTest runs it separately.

#include <filesystem>
#include <set>
#include <vector>

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "services/common/yaml.h"
#include "tests/support/api_server.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

std::set<json> ObjectsThatTestsJudge() {
  const Scratch scratch;
  const std::string tests =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "rollcall_tests";
  const Outcome outcome =
      Process({tests, "--gtest_filter=KarpenterTrap*:KarpenterDeployment*:OpenShift*"},
              {"ROLLCALL_OBJECT_LOG=" + scratch.Path("log")})
          .Finish();
  EXPECT_EQ(outcome.code, 0) << outcome;
  const std::string log = ReadFile(scratch.Path("log"));
  std::set<json> objects;
  for (const absl::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    for (const json& object : json::parse(line)) {
      // The current CRDs do not have this version.
      if (object["apiVersion"] != "karpenter.sh/v1beta1") objects.insert(object);
    }
  }
  return objects;
}

json FirstNodePool(const std::set<json>& objects) {
  for (const json& object : objects) {
    if (object["kind"] == "NodePool") return object;
  }
  throw std::runtime_error("the tests judge no NodePool");
}

// The file describes its own format.
json FieldList() {
  const std::string text = ReadFile(SourcePath("tests/data/object-fields.yaml"));
  return json::parse(Must(YamlToJson(text)).at(0).json);
}

std::vector<json> UpstreamCrds() {
  std::vector<json> crds;
  for (const char* provider : {"crds/karpenter", "crds/openshift"}) {
    for (const auto& file : std::filesystem::directory_iterator(UpstreamPath(provider))) {
      if (file.path().extension() != ".yaml") continue;
      for (const YamlDocument& crd : Must(YamlToJson(ReadFile(file.path()))))
        crds.push_back(json::parse(crd.json));
    }
  }
  return crds;
}

bool HasScalarType(const json& value, const std::string& type) {
  if (type == "string") return value.is_string();
  if (type == "integer") return value.is_number_integer();
  if (type == "boolean") return value.is_boolean();
  if (type == "int-or-string") return value.is_number_integer() || value.is_string();
  return type == "any";
}

// Returns a line for each part of `value` that `type`, from the field list, does not allow.
std::string CheckValue(const json& value, const json& type, const std::string& path) {
  const bool matches = type.is_string() ? HasScalarType(value, type.get<std::string>())
                                        : value.type() == type.type();
  if (!matches) return "wrong type at " + path + "\n";
  std::string errors;
  if (type.is_array()) {
    for (const json& item : value) errors += CheckValue(item, type.at(0), path + "[]");
  } else if (type.is_object()) {
    for (const auto& field : value.items()) {
      const std::string key = type.contains("*") ? std::string("*") : field.key();
      const std::string field_path = path + "." + field.key();
      errors += type.contains(key) ? CheckValue(field.value(), type.at(key), field_path)
                                   : "unknown field " + field_path + "\n";
    }
  }
  return errors;
}

std::string CheckObject(const json& object, const json& list) {
  const std::string kind =
      object["apiVersion"].get<std::string>() + " " + object["kind"].get<std::string>();
  for (const char* section : {"builtin", "custom"}) {
    if (!list.at(section).contains(kind)) continue;
    json type = list.at(section).at(kind);
    type.update(list.at("common"));
    return CheckValue(object, type, kind);
  }
  return "unknown kind " + kind + "\n";
}

// Returns a line for each part of `type`, from the field list, that differs from a CRD's `schema`.
std::string CheckType(const json& type, const json& schema, const std::string& path) {
  std::string expected = schema.value("type", "");
  if (schema.contains("x-kubernetes-int-or-string")) expected = "int-or-string";
  if (schema.contains("x-kubernetes-preserve-unknown-fields")) expected = "any";
  const std::string listed = type.is_string() ? type.get<std::string>() : type.type_name();
  if (listed != expected) return "wrong type at " + path + "\n";
  if (type.is_array()) return CheckType(type.at(0), schema.at("items"), path + "[]");
  if (!type.is_object()) return "";
  json fields = schema.value("properties", json::object());
  if (schema.contains("additionalProperties")) fields["*"] = schema.at("additionalProperties");
  std::string errors;
  for (const auto& field : type.items()) {
    const std::string field_path = path + "." + field.key();
    errors += fields.contains(field.key())
                  ? CheckType(field.value(), fields.at(field.key()), field_path)
                  : "unknown field " + field_path + "\n";
  }
  return errors;
}

TEST(Schemas, EveryObjectThatTheKarpenterAndOpenShiftTestsJudgeHasOnlyListedFields) {
  const json list = FieldList();
  const std::set<json> objects = ObjectsThatTestsJudge();
  ASSERT_GT(objects.size(), 100U);
  for (const json& object : objects) EXPECT_EQ(CheckObject(object, list), "");

  json misspelt = FirstNodePool(objects);
  misspelt["status"]["nodse"] = 1;
  EXPECT_THAT(CheckObject(misspelt, list), HasSubstr("unknown field"));
  json mistyped = FirstNodePool(objects);
  mistyped["status"]["nodes"] = "1";
  EXPECT_THAT(CheckObject(mistyped, list), HasSubstr("wrong type"));
}

TEST(UpstreamSchemas, HaveEveryListedField) {
  if (UpstreamPath("crds").empty())
    GTEST_SKIP() << "the providers' CRDs are not beside the checkout";
  json schemas = json::object();
  for (const json& crd : UpstreamCrds()) {
    const json& spec = crd.at("spec");
    for (const json& version : spec.at("versions")) {
      const std::string kind = spec.at("group").get<std::string>() + "/" +
                               version.at("name").get<std::string>() + " " +
                               spec.at("names").at("kind").get<std::string>();
      schemas[kind] = version.at("schema").at("openAPIV3Schema");
    }
  }
  const json listed = FieldList().at("custom");
  for (const auto& kind : listed.items())
    EXPECT_EQ(CheckType(kind.value(), schemas.at(kind.key()), kind.key()), "");

  const json misspelt = json::parse(R"({"status": {"nodse": "integer"}})");
  EXPECT_THAT(CheckType(misspelt, schemas.at("karpenter.sh/v1 NodePool"), ""),
              HasSubstr("unknown field"));
}

TEST(UpstreamSchemas, AcceptEveryObjectThatTheKarpenterAndOpenShiftTestsJudge) {
  if (UpstreamPath("crds").empty())
    GTEST_SKIP() << "the providers' CRDs are not beside the checkout";
  if (!ApiServer::MissingProgram().empty())
    GTEST_SKIP() << ApiServer::MissingProgram() << " is not on PATH";
  ApiServer api;
  for (const json& crd : UpstreamCrds()) api.Install(crd);
  const std::set<json> objects = ObjectsThatTestsJudge();
  ASSERT_GT(objects.size(), 100U);
  for (const json& object : objects) EXPECT_EQ(api.Validate(object), "");

  json misspelt = FirstNodePool(objects);
  misspelt["status"]["nodse"] = 1;
  EXPECT_THAT(api.Validate(misspelt), HasSubstr("unknown field"));
}

}  // namespace
}  // namespace rollcall::testing
