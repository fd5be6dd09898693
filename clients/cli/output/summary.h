#pragma once

#include "clients/cli/output/document.h"

namespace rollcall::cli {

// `target` is the request's, so that the document says what it covers.
Document SummaryDocument(const v1::Summary& summary, const v1::Target& target);

}  // namespace rollcall::cli
