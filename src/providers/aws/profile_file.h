#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

// The syntax of ~/.aws/config and ~/.aws/credentials, as the AWS SDK for Go reads it.
namespace k8s_auth::aws {

enum class ProfileFile { kConfig, kCredentials };

struct Property {
  std::string text;
  std::map<std::string, std::string, std::less<>> nested;
  ProfileFile file = ProfileFile::kConfig;
  int line = 0;
};

using Section = std::map<std::string, Property, std::less<>>;  // keys in lower case

struct Profiles {
  // By "profile NAME", "sso-session NAME" or "services NAME".
  std::map<std::string, Section, std::less<>> sections;

  // Profiles that were dropped, because their heading has the other file's form.
  std::set<std::string, std::less<>> misplaced;
};

// Merges the bytes of both files. It never fails: a line that makes no sense is skipped.
Profiles parse_profiles(std::string_view config, std::string_view credentials);

// The same files as Argo CD up to 3.3 reads them, with version 1 of the SDK. It takes either form
// of heading. Unless it `loads_config`, it reads only access keys and `credential_process`, and
// only from the credentials file.
Profiles parse_older_profiles(std::string_view config, std::string_view credentials,
                              bool loads_config);

}  // namespace k8s_auth::aws
