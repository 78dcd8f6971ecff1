#pragma once

#include <span>
#include <string>

#include "providers/azure/inputs.h"

// Where Entra is: clouds and regions.
namespace k8s_auth::azure {

// The authority host, or else the cloud's. It ends in a slash.
std::string read_authority(const Inputs& inputs, std::string_view tenant);

// Whether AZURE_AUTHORITY_HOST is the public cloud's, though another cloud is named.
bool authority_contradicts_cloud(const Settings& settings);

inline constexpr std::string_view kPublicExchangeAudience = "api://AzureADTokenExchange";

// The audience that this authority expects of another issuer's token.
std::string exchange_audience(std::string_view authority);

// How the host names of AKS clusters end, in every cloud.
std::span<const std::string_view> aks_domains();

// Whether this is one of Entra's hosts, in any cloud and region.
bool is_token_service(std::string_view host);

// A cloud's name, as --environment takes it. Each is empty for a host that is no cloud's own.
std::string_view cloud_of_cluster(std::string_view host);
std::string_view cloud_of_login(const Settings& settings);

struct Region {
  std::string name;       // empty: the global authority
  std::string detect_at;  // in place of a name: the metadata service that knows it
};

// The peers pass over `kRegion` in some logins, and `kForcedRegion` in none.
enum class RegionFrom { kEitherVariable, kForcedOnly };
Region read_region(SettingsReader& settings, RegionFrom variables);

// The region's name. Empty when it has to be detected and that fails.
std::string region_name(const Region& region, Io& io);

// `url` on the region's host; unchanged when `region` is empty.
std::string in_region(const std::string& url, const std::string& region);

}  // namespace k8s_auth::azure
