#pragma once

#include "k8s_auth/doctor/examination.h"
#include "k8s_auth/doctor/report/page.h"

// What one cluster's report and a fleet's have in common.
namespace k8s_auth::doctor {

std::string counted(std::size_t count, std::string_view noun);
Colour colour_of(Status status);
std::string mark_of(Status status);
void put_headline(std::string_view prefix, const Diagnostic& diagnostic, Page& page);
void put_detail(std::string_view label, std::string text, Page& page);

}  // namespace k8s_auth::doctor
