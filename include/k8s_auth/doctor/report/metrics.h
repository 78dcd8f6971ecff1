#pragma once

#include <span>
#include <string>

#include "k8s_auth/doctor/examination.h"

// The report for Prometheus, which docs/watching.md describes.
namespace k8s_auth::doctor {

// In the text exposition format.
std::string report_metrics(std::span<const Examination> results, Depth depth);

// A `Setting::check` for the URL of a group in a Pushgateway.
std::string_view check_push_url(std::string_view value);

// Replaces the whole group, so that a cluster that is gone leaves no series behind.
void push_metrics(const std::string& metrics, const std::string& url, SettingsReader& settings);

}  // namespace k8s_auth::doctor
