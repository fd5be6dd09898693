#pragma once

// Each function that takes a record gives it its payload.

#include "openshift/payload.pb.h"
#include "rollcall/v1/record.pb.h"
#include "services/common/json.h"

namespace rollcall::openshift {

// ---- provider_spec.cc

// From `providerSpec.value`. It has no schema, so nothing in it is an error.
Shape ReadShape(const Json& value);
// Whether ReadShape() reads this field of it.
bool IsPartOfShape(absl::string_view field);

// ---- read_machines.cc

Fault ReadFault(const Json& condition);
void ReadMachine(const Json& object, v1::Record& record);
void ReadSet(const Json& object, v1::Record& record);
void ReadAutoscaler(const Json& object, v1::Record& record);

// In lower case, and without a final dot.
std::string HostName(absl::string_view name);

// ---- read_csr.cc

bool IsKubeletCsr(const Json& object);
void ReadCsr(const Json& object, v1::Record& record);

// ---- read_configs.cc

void ReadConfigPool(const Json& object, v1::Record& record);
void ReadConfig(const Json& object, v1::Record& record);
void ReadClusterVersion(const Json& object, v1::Record& record);
void ReadInfrastructure(const Json& object, v1::Record& record);

}  // namespace rollcall::openshift
