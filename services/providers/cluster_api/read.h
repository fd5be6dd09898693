#pragma once

#include "rollcall/v1/record.pb.h"
#include "services/common/json.h"

namespace rollcall::cluster_api {

// Gives `record` its payload. The only place that knows where v1beta1 and v1beta2 keep a field.
void ReadObject(const Json& object, v1::Record& record);

}  // namespace rollcall::cluster_api
