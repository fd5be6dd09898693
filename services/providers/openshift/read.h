#pragma once

// Each function that takes a record parses `object` and sets the record's payload.

#include "openshift/payload.pb.h"
#include "rollcall/v1/record.pb.h"
#include "services/common/json.h"

namespace rollcall::openshift {

// ---- provider_spec.cc

// Reads `providerSpec.value`. It has no schema, so unexpected content is never an error.
Shape ReadShape(const Json& value);
// Whether ReadShape() reads this field of `providerSpec.value`.
bool IsPartOfShape(absl::string_view field);

// ---- read_machines.cc

Fault ReadFault(const Json& condition);
void ReadMachine(const Json& object, v1::Record& record);
void ReadSet(const Json& object, v1::Record& record);
void ReadAutoscaler(const Json& object, v1::Record& record);

// Returns `name` in lower case and without a trailing dot.
std::string HostName(absl::string_view name);

// ---- read_csr.cc

bool IsKubeletCsr(const Json& object);
void ReadCsr(const Json& object, v1::Record& record);

// ---- read_configs.cc

void ReadConfigPool(const Json& object, v1::Record& record);
void ReadMachineConfig(const Json& object, v1::Record& record);
void ReadMachineConfigNode(const Json& object, v1::Record& record);
void ReadConfig(const Json& object, v1::Record& record);
void ReadClusterVersion(const Json& object, v1::Record& record);
void ReadInfrastructure(const Json& object, v1::Record& record);

}  // namespace rollcall::openshift
