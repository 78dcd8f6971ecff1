#pragma once

#include <string_view>

// What Kubernetes accepts as a name. Each function is a `Setting::check`: it says what a value
// lacks, and is empty for a good one.
namespace k8s_auth {

std::string_view check_namespace(std::string_view value);
std::string_view check_resource_name(std::string_view value);
std::string_view check_label_key(std::string_view value);
std::string_view check_label_value(std::string_view value);
std::string_view check_data_key(std::string_view value);

}  // namespace k8s_auth
