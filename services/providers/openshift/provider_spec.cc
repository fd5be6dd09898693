// Reads a machine's size and zone from each platform's providerSpec.

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/providers/openshift/read.h"

namespace rollcall::openshift {
namespace {

// These two functions treat a value of the wrong type as missing, and record no type mismatch.
Json LenientField(const Json& object, absl::string_view key) {
  return object.IsObject() ? object[key] : Json();
}
std::string LenientText(const Json& value) {
  return value.IsObject() || value.IsArray() ? "" : Excerpt(value.String(), 200);
}

// Returns a size such as "4 CPUs, 16 GiB".
std::string SizeOnVSphere(const Json& value) {
  int64_t cpus = 0;
  int64_t mebibytes = 0;
  std::string size;
  if (absl::SimpleAtoi(LenientText(LenientField(value, "numCPUs")), &cpus))
    size = Pluralize(cpus, "CPU");
  if (!absl::SimpleAtoi(LenientText(LenientField(value, "memoryMiB")), &mebibytes)) return size;
  return absl::StrCat(size, size.empty() ? "" : ", ",
                      mebibytes % 1024 == 0 ? mebibytes / 1024 : mebibytes,
                      mebibytes % 1024 == 0 ? " GiB" : " MiB");
}

}  // namespace

Shape ReadShape(const Json& value) {
  const auto text = [&value](absl::string_view key) {
    return LenientText(LenientField(value, key));
  };
  const std::string kind = text("kind");
  Shape shape;
  shape.set_user_data(LenientText(LenientField(LenientField(value, "userDataSecret"), "name")));
  if (kind == "AWSMachineProviderConfig") {
    shape.set_size(text("instanceType"));
    shape.set_zone(LenientText(LenientField(LenientField(value, "placement"), "availabilityZone")));
    shape.set_spot(LenientField(value, "spotMarketOptions").exists());
  } else if (kind == "GCPMachineProviderSpec") {
    shape.set_size(text("machineType"));
    shape.set_zone(text("zone"));
    shape.set_spot(text("preemptible") == "true" || text("provisioningModel") == "Spot");
  } else if (kind == "AzureMachineProviderSpec") {
    shape.set_size(text("vmSize"));
    shape.set_zone(text("zone"));
    shape.set_spot(LenientField(value, "spotVMOptions").exists());
  } else if (kind == "OpenstackProviderSpec") {
    shape.set_size(text("flavor"));
    shape.set_zone(text("availabilityZone"));
  } else if (kind == "VSphereMachineProviderSpec") {
    shape.set_size(SizeOnVSphere(value));
  }
  return shape;
}

bool IsPartOfShape(absl::string_view field) {
  static constexpr absl::string_view kFields[] = {
      "kind",        "userDataSecret", "instanceType",      "placement", "spotMarketOptions",
      "machineType", "zone",           "provisioningModel", "vmSize",    "spotVMOptions",
      "preemptible", "flavor",         "availabilityZone",  "numCPUs",   "memoryMiB"};
  return absl::c_linear_search(kFields, field);
}

}  // namespace rollcall::openshift
