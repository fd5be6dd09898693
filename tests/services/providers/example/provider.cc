#include "tests/services/providers/example/provider.h"

#include <absl/strings/str_join.h>

#include "tests/services/providers/example/kinds.h"

namespace rollcall::example {
namespace {

constexpr Code kBusy{"EXAMPLE_BUSY"};

class ExampleProvider final : public Provider {
 public:
  std::vector<KindInfo> Kinds() const override {
    return {{.group = std::string(kPool.group),
             .name = std::string(kPool.name),
             .plural = "examplepools",
             .category = v1::Record::CATEGORY_POOL,
             .namespaced = false,
             .cloud = kCloudName}};
  }

  std::vector<const Code*> Codes() const override { return {&kBusy}; }

  absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& /*parser*/,
                                            const Json& value) const override {
    if (!value["examplePools"].exists()) return absl::NotFoundError("this is not a list of pools");
    CloudReply reply;
    for (const Json& pool : value["examplePools"].Items()) {
      v1::Record& record = reply.records.emplace_back();
      record.set_group(std::string(kPool.group));
      record.set_kind(std::string(kPool.name));
      record.set_category(v1::Record::CATEGORY_POOL);
      record.set_namespace_(pool["account"].String());
      record.set_location(pool["zone"].String());
      record.set_cluster(pool["cluster"].String());
      record.set_name(pool["name"].String());
      record.set_uid(absl::StrJoin({record.namespace_(), record.cluster(), record.name()}, "/"));
      record.set_payload(pool["state"].String());  // A real provider has a payload.proto.
    }
    for (const Json& zone : value["unreachableZones"].Items())
      reply.missing_locations.push_back(zone.String());
    return reply;
  }

  std::string CloudReplyCommand() const override { return "example pools list"; }

  std::string Describe(const Object& object) const override { return object->payload(); }

  Findings Judge(View& /*view*/, const Object& pool) const override {
    Findings findings;
    if (pool->payload() != "DONE")
      findings.Add(kBusy, ShortName(pool.record()) + " is " + pool->payload()).About(pool.record());
    return findings;
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<ExampleProvider>(); }

}  // namespace rollcall::example
