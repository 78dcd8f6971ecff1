#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/doctor/examination.h"
#include "k8s_auth/doctor/report/page.h"

namespace k8s_auth::doctor {

// Each setting with its value, its origin and what it hides.
void put_settings(const Examination& result, std::size_t indent, Page& page);

// `origin` for a report whose heading already says which Secret or context it is.
std::string short_origin(std::string_view origin, const Examination& result);

}  // namespace k8s_auth::doctor
