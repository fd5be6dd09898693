#pragma once

#include "rollcall/v1/record.pb.h"
#include "services/common/json.h"

namespace rollcall::cluster_api {

// Sets the payload of `record`. This is the only code that knows the field layouts of v1beta1 and
// v1beta2.
void ReadObject(const Json& object, v1::Record& record);

}  // namespace rollcall::cluster_api
