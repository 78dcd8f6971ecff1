#include "k8s_auth/azure/authority.h"

#include <algorithm>

#include "k8s_auth/azure/settings.h"
#include "k8s_auth/base/log.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/url.h"

namespace k8s_auth::azure {
namespace {

struct Cloud {
  std::string_view authority;
  std::string_view names;
  std::string_view terraform_names;
};

constexpr auto kClouds = std::to_array<Cloud>({
    {"https://login.microsoftonline.com/", "azurepubliccloud azurepublic azurecloud",
     "public global"},
    {"https://login.microsoftonline.us/", "azureusgovernmentcloud azureusgovernment",
     "usgovernment usgovernmentl4 usgovernmentl5 dod"},
    {"https://login.chinacloudapi.cn/", "azurechinacloud", "china"},
});

constexpr std::array<std::string_view, 4> kPublicHosts{
    "login.microsoftonline.com", "login.microsoft.com", "login.windows.net", "sts.windows.net"};

bool is_among(std::string_view names, const std::string& name) {
  const auto words = split(names, ' ');
  return std::ranges::find(words, to_lower(name)) != words.end();
}

std::string_view cloud_authority(const Inputs& inputs) {
  Settings& settings = inputs.settings;
  const bool from_terraform = inputs.terraform != Terraform::kNone && settings.peek(kArmCloud) &&
                              !settings.peek(kCloud).is_flag();
  const Sourced name = read_sourced(settings, from_terraform ? kArmCloud : kCloud);
  for (const Cloud& cloud : kClouds) {
    if (is_among(cloud.names, name.text()) ||
        (from_terraform && is_among(cloud.terraform_names, name.text()))) {
      return cloud.authority;
    }
  }
  if (settings.fault_of(*name.setting) == nullptr) {
    Diagnostic warning{
        .code = Exit::kInvalid,
        .message =
            fmt::format("the cloud \"{}\" is unknown, so the public one is used", name.text()),
        .help = from_terraform ? "use public, usgovernment or china"
                               : "use AzurePublicCloud, AzureUSGovernmentCloud or AzureChinaCloud, "
                                 "or set the authority host"};
    name.blame(warning);
    settings.warn(std::move(warning));
  }
  return kClouds.front().authority;
}

// Hosts spell "West Europe" as westeurope.
std::string short_region(std::string_view name) {
  const std::string region = to_lower(replace_all(trim(name), " ", ""));
  return check_region(region).empty() ? region : "";
}

}  // namespace

std::string read_authority(const Inputs& inputs) {
  const Value host = inputs.settings.get(kAuthorityHost);
  return host ? std::string{trim_end(printable_url(host.text), "/")} + "/"
              : std::string{cloud_authority(inputs)};
}

Region read_region(Settings& settings, RegionFrom variables) {
  const bool named = variables == RegionFrom::kEitherVariable && settings.peek(kRegion);
  const Setting& setting = named ? kRegion : kForcedRegion;
  const std::string name = settings.peek(setting) ? settings.get(setting).text : "";
  if (name != "TryAutoDetect") {
    return {.name = name == "DisableMsalForceRegion" ? "" : to_lower(name)};
  }
  if (const Value local = settings.get(kLocalRegion)) {
    return {.name = short_region(local.text)};
  }
  return {.detect_at = std::string{trim_end(settings.get(kImdsHost).text, "/")}};
}

std::string region_name(const Region& region, Io& io) {
  if (region.detect_at.empty()) {
    return region.name;
  }
  Request request = local_request(
      "GET",
      region.detect_at + "/metadata/instance/compute/location?format=text&api-version=2021-10-01",
      {{"Metadata", "true"}});
  request.retry.attempts = 2;
  request.retry.attempt_limit = Seconds{2};
  try {
    const Response response = io.send(request);
    return response.ok() ? short_region(response.body) : "";
  } catch (const Error& error) {
    log::debug("no region was detected: {}", error.what());
    return "";
  }
}

std::string in_region(const std::string& url, const std::string& region) {
  auto parts = parse_url(url);
  if (region.empty() || !parts) {
    return url;
  }
  const bool is_public = std::ranges::find(kPublicHosts, parts->host) != kPublicHosts.end();
  parts->host = region + "." + (is_public ? "login.microsoft.com" : parts->host);
  return parts->text();
}

}  // namespace k8s_auth::azure
