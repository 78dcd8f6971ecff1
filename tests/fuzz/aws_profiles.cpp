#include "fuzz.h"
#include "providers/aws/profile_file.h"
#include "providers/aws/settings.h"

// The config file, a form feed, and the credentials file.
void k8s_auth::try_input(std::string_view input) {
  const std::string_view config = input.substr(0, input.find('\f'));
  for (const auto& [name, section] :
       aws::parse_profiles(config, input.substr(config.size())).sections) {
    for (const auto& [key, property] : section) {
      insist(property.line > 0);
      aws::parse_role_arn(property.text);
    }
  }
}
