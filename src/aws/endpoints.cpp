#include "k8s_auth/aws/endpoints.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/aws/settings.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/unicode.h"

namespace k8s_auth::aws {
namespace {

struct Partition {
  std::string_view name;
  std::string_view region_prefix;
  std::string_view suffix;
  std::string_view dual_stack_suffix;
};

constexpr std::array kPartitions{
    Partition{"aws-us-gov", "us-gov-", "amazonaws.com", "api.aws"},
    Partition{"aws-cn", "cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
    Partition{"aws-eusc", "eusc-de-", "amazonaws.eu", "api.amazonwebservices.eu"},
    Partition{"aws-iso", "us-iso-", "c2s.ic.gov", "api.aws.ic.gov"},
    Partition{"aws-iso-b", "us-isob-", "sc2s.sgov.gov", "api.aws.scloud"},
    Partition{"aws-iso-e", "eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
    Partition{"aws-iso-f", "us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
    Partition{"aws", "", "amazonaws.com", "api.aws"},  // takes every other region
};

constexpr std::int64_t kDefaultAttempts = 3;
constexpr std::int64_t kMostAttempts = 20;  // the deadline comes long before

const Partition& find_partition(const Region& region) {
  return *std::ranges::find_if(kPartitions, [&](const Partition& partition) {
    return region.name.starts_with(partition.region_prefix);
  });
}

std::string standard_host(std::string_view prefix, const Region& region) {
  if (region.global && !region.fips && !region.dual_stack) {
    return fmt::format("{}.amazonaws.com", prefix);
  }
  const Partition& partition = find_partition(region);
  const bool is_fips_already = partition.name == "aws-us-gov" && !region.dual_stack;
  return fmt::format("{}{}.{}.{}", prefix, region.fips && !is_fips_already ? "-fips" : "",
                     region.name,
                     region.dual_stack ? partition.dual_stack_suffix : partition.suffix);
}

Value services_override(Config& config, const Api& api) {
  const SectionRef services =
      config.section("services", config.read(config.chosen_profile(), "services").text);
  const Property* service = services.find(api.services_key);
  if (service == nullptr || !service->nested.contains("endpoint_url")) {
    return {};
  }
  Value url{.text = service->nested.at("endpoint_url"),
            .origin = config.raw(services, api.services_key).origin,
            .source = "endpoint_url"};
  if (url && !check_https_url(url.text).empty()) {
    config.refuse(url, check_https_url(url.text));
  }
  return url;
}

Value override_url(Config& config, const Api& api) {
  if (config.is_on(kIgnoreEndpoints, "ignore_configured_endpoint_urls")) {
    return {};
  }
  if (Value url = config.settings().get(*api.override_url)) {
    return url;
  }
  if (Value url = services_override(config, api)) {
    return url;
  }
  return config.read(config.chosen_profile(), "endpoint_url", check_https_url);
}

}  // namespace

Region read_region(Config& config, std::string_view name) {
  Region region{.name = replace_all(replace_all(name, "fips-", ""), "-fips", "")};
  region.fips = config.is_on(kUseFips, "use_fips_endpoint") || region.name != name;
  region.dual_stack = config.is_on(kUseDualStack, "use_dualstack_endpoint");
  if (region.name.empty() || region.name == "aws-global") {
    region.name = "us-east-1";
    region.global = true;
  }
  return region;
}

std::string_view partition_of(const Region& region) { return find_partition(region).name; }

std::string token_host(Region region) {
  if (partition_of(region).starts_with("aws-iso")) {
    region.dual_stack = false;
  }
  return standard_host("sts", region);
}

Request Endpoint::configured(Request request) const {
  request.tls = tls;
  request.retry = retry;
  return request;
}

void Endpoint::extend(CacheKey& key) const { key.insert(key.end(), {url, region.name, ca_bundle}); }

Endpoint find_endpoint(Config& config, const Api& api, const Region& region) {
  Endpoint endpoint{.url = "https://" + standard_host(api.host_prefix, region), .region = region};
  if (const Value url = override_url(config, api)) {
    if (region.fips || region.dual_stack) {
      config.refuse(url, "cannot be combined with FIPS or dual-stack endpoints",
                    "remove the override, or AWS_USE_FIPS_ENDPOINT and AWS_USE_DUALSTACK_ENDPOINT");
    }
    endpoint.url = trim_end(url.text, "/");
  }
  if (const Value path = config.get(kCaBundle, "ca_bundle")) {
    endpoint.ca_bundle = path.text;
    endpoint.tls.roots_pem =
        decode_text(config.settings().read_file(kCaBundle, path, "the CA bundle").value_or(""));
  }
  const std::int64_t attempts =
      parse_integer(config.get(kMaxAttempts, "max_attempts").text).value_or(0);
  endpoint.retry.attempts =
      static_cast<int>(attempts > 0 ? std::min(attempts, kMostAttempts) : kDefaultAttempts);
  return endpoint;
}

}  // namespace k8s_auth::aws
