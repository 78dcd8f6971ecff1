#include "k8s_auth/providers/gcp/provider.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "k8s_auth/data/json.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"
#include "providers/gcp/services.h"
#include "providers/gcp/settings.h"

namespace k8s_auth::gcp {
namespace {

// The properties of gcloud that decide whose token it prints.
struct GcloudChoice {
  std::string account;
  std::string impersonated;  // delegates first, with commas
  bool uses_file = false;    // of a token or a credential, in place of the account

  // Empty when the properties do not tell.
  [[nodiscard]] std::string identity() const;
};

// What gcloud would do, told from its variables and files without running it.
struct GcloudForecast {
  std::string identity;
  CacheKey key;
  std::string_view doubt;  // why there is no key
};

// The last value of a property in INI text. Whatever this misreads, gcloud's answer shows up.
std::string property_in(std::string_view text, std::string_view section, std::string_view name) {
  std::string_view current;
  std::string_view value;
  for (const std::string_view untrimmed : split(text, '\n')) {
    const std::string_view line = trim(untrimmed);
    const std::size_t separator = line.find_first_of("=:");
    if (line.starts_with('[')) {
      current = line.substr(1, line.find(']') - 1);
    } else if (current == section && separator != std::string_view::npos &&
               equals_ignoring_case(trim(line.substr(0, separator)), name)) {
      value = trim(line.substr(separator + 1));
    }
  }
  return std::string{value};
}

std::string bytes_or_empty(const FileAccess& files, const std::string& path) {
  return files.read_bytes_if_present(path).value_or("");
}

// The active configuration's file.
std::string read_configuration(const std::string& folder, SettingsReader& settings) {
  const FileAccess& files = settings.files();
  std::string name = settings.observe(kSdkConfiguration).text;
  if (name.empty()) {
    name = trim(bytes_or_empty(files, folder + "/active_config"));
  }
  return bytes_or_empty(files,
                        folder + "/configurations/config_" + (name.empty() ? "default" : name));
}

// The folder that holds bin/gcloud. Empty for a wrapper, which may choose another account on any
// run.
std::string installation_of(const Program& gcloud, const FileAccess& files) {
  const auto path = find_program(gcloud);
  if (!path || !contains(bytes_or_empty(files, *path), in_folder("", "lib/gcloud.py"))) {
    return {};
  }
  const std::string launcher = real_path(*path);
  return launcher.empty() ? "" : parent_folder(parent_folder(launcher));
}

// Each login writes this file, and a revoke removes it. credentials.db would not do for a key, as
// gcloud changes it whenever it prints a token.
std::string read_sign_in(const std::string& folder, const std::string& account,
                         const FileAccess& files) {
  return bytes_or_empty(files, fmt::format("{}/legacy_credentials/{}/adc.json", folder,
                                           replace_all(account, ":", "")));
}

// Sorted, since Argo CD passes variables in any order.
CacheKey sdk_variables(const Program& gcloud) {
  std::map<std::string_view, std::string_view> by_name;
  for (const std::string_view variable : gcloud.environment) {
    if (variable.starts_with("CLOUDSDK_")) {
      by_name[variable.substr(0, variable.find('='))] = variable;
    }
  }
  CacheKey variables;
  for (const auto& [name, variable] : by_name) {
    variables.emplace_back(variable);
  }
  return variables;
}

std::string GcloudChoice::identity() const {
  if (!impersonated.empty()) {
    return std::string{trim(split(impersonated, ',').back())};
  }
  return uses_file ? "" : account;
}

std::string gcloud_folder(SettingsReader& settings) {
  const Value named = settings.observe(kSdkFolder);
  return absolute_path(named ? named.text : gcloud_home(settings.home(), settings.variables()));
}

// `flags` is what `gcloud`'s arguments choose.
GcloudForecast forecast_gcloud(const Program& gcloud, const GcloudChoice& flags,
                               SettingsReader& settings) {
  const FileAccess& files = settings.files();
  const std::string folder = gcloud_folder(settings);
  const std::string installation = installation_of(gcloud, files);
  if (installation.empty()) {
    return {.doubt = "gcloud is a wrapper, which may choose another account on any run"};
  }
  const std::string properties = bytes_or_empty(files, installation + "/properties") + "\n" +
                                 read_configuration(folder, settings);
  const auto property = [&](const Value& variable, std::string_view section,
                            std::string_view name) {
    return variable.origin.empty() ? property_in(properties, section, name) : variable.text;
  };

  GcloudChoice choice = flags;
  if (choice.account.empty()) {
    choice.account = property(settings.observe(kSdkAccount), "core", "account");
  }
  if (choice.impersonated.empty()) {
    choice.impersonated =
        property(settings.observe(kSdkImpersonate), "auth", "impersonate_service_account");
  }
  choice.uses_file =
      !property(settings.peek(kSdkTokenFile), "auth", "access_token_file").empty() ||
      !property(settings.peek(kSdkCredentialsFile), "auth", "credential_file_override").empty();
  if (choice.uses_file) {
    return {.identity = choice.identity(), .doubt = "gcloud uses a file in place of an account"};
  }

  // A VM's account has no such file, and a federated one's says only where to get a token.
  const std::string sign_in = read_sign_in(folder, choice.account, files);
  if (!contains(sign_in, "\"refresh_token\"") && !contains(sign_in, "\"private_key\"")) {
    return {.identity = choice.identity(),
            .doubt = "gcloud has no sign-in or key of its own for the account"};
  }
  CacheKey key{installation, folder, properties, sign_in};
  extend(key, gcloud.arguments);
  extend(key, sdk_variables(gcloud));
  return {.identity = choice.identity(), .key = std::move(key)};
}

constexpr std::string_view kUnnamedAccount = "gcloud's credential";
constexpr std::string_view kCheckGcloud = "check that `gcloud auth print-access-token` works";

bool is_bearer_token(std::string_view text) { return !text.empty() && is_made_of(text, "-._~+/="); }

std::string identity_in(const Json& answer) {
  const Json& properties = member(member(answer, "configuration"), "properties");
  const Json& auth = member(properties, "auth");
  const GcloudChoice choice{.account = text_at(member(properties, "core"), "account"),
                            .impersonated = text_at(auth, "impersonate_service_account"),
                            .uses_file = !text_at(auth, "access_token_file").empty() ||
                                         !text_at(auth, "credential_file_override").empty()};
  const std::string identity = choice.identity();
  return identity.empty() ? std::string{kUnnamedAccount} : identity;
}

Token ask_gcloud(const Program& gcloud, Io& io) {
  const Json answer = run_json_helper(gcloud, io, kCheckGcloud, explain_gcloud);
  const Json& credential = member(answer, "credential");
  const Secret token{text_at(credential, "access_token")};
  const auto expiry = member(credential, "token_expiry").is_null()
                          ? io.now() + kAssumedLife
                          : time_at(credential, "token_expiry");
  if (!is_bearer_token(token.reveal()) || !expiry) {
    fail(
        {.code = Exit::kCredentialFile,
         .message = expiry ? "gcloud printed no usable token" : "gcloud printed no readable expiry",
         .help = std::string{kCheckGcloud}});
  }
  return {.credential = token, .expires_at = *expiry, .identity = identity_in(answer)};
}

// As in gke-gcloud-auth-plugin, it beats every flag.
Source given_token(const Value& given, SettingsReader& settings) {
  const Secret token{std::string{trim(given.text)}};
  if (!is_bearer_token(token.reveal())) {
    settings.reject(kSdkToken, given,
                    {.code = Exit::kInvalid,
                     .message = given.source + " does not hold an access token",
                     .help = "give the token alone, or unset the variable"});
  }
  for (const Setting* choice : {&kGcloudAccount, &kImpersonate}) {
    if (const Value ignored = settings.peek(*choice)) {
      settings.warn(
          {.message = fmt::format("{} is ignored, as {} is set", ignored.source, given.source),
           .origin = ignored.origin});
    }
  }
  return {.identity = {.description = "the token in " + given.source},
          .known_by = KnownBy::kResult,
          .fetch = [token](Io& io) {
            return Token{token, io.now() + kAssumedLife};
          }};
}

// Joined by =, so that no value is taken for an option.
std::string pass_option(Program& gcloud, std::string_view option, const Value& value) {
  if (value) {
    gcloud.arguments.push_back(fmt::format("--{}={}", option, value.text));
  }
  return value.text;
}

}  // namespace

std::vector<std::string> gcloud_accounts(SettingsReader& settings) {
  std::vector<std::string> accounts =
      settings.files().list_folder(gcloud_folder(settings) + "/legacy_credentials");
  std::erase_if(accounts, [](const std::string& name) { return !contains(name, "@"); });
  std::ranges::sort(accounts);
  return accounts;
}

Login gcloud_login(SettingsReader& settings, const Io& io) {
  Login login{.method = std::string{kGcloudMethod}, .costly = true};
  if (const Value given = settings.get(kSdkToken)) {
    login.source = given_token(given, settings);
    return login;
  }
  Program gcloud{.name = "gcloud",
                 .arguments = {"gcloud", "config", "config-helper", "--format=json"},
                 .environment = settings.helper_environment(),
                 .limit = io.deadline.length()};
  pass_option(gcloud, "project", settings.get(kGcloudProject));
  // gcloud impersonates, and not we: the flag must replace its property, and not follow it.
  const GcloudChoice flags{
      .account = pass_option(gcloud, "account", settings.get(kGcloudAccount)),
      .impersonated = pass_option(gcloud, kImpersonate.flag, settings.get(kImpersonate))};
  GcloudForecast forecast = forecast_gcloud(gcloud, flags, settings);
  if (settings.peek(kMinValidity)) {
    gcloud.arguments.emplace_back("--force-auth-refresh");  // its own token may have 5 minutes left
  }

  const std::string account = flags.account.empty() ? "" : " " + shell_quote(flags.account);
  login.keeper = {.place = gcloud_folder(settings) +
                           (forecast.identity.empty() ? "" : ", for " + forecast.identity),
                  .login_command = "gcloud auth login" + account,
                  .logout_command = "gcloud auth revoke" + account};

  // The account may have been switched while gcloud was starting.
  login.confirm = [expected = forecast.identity](const Token& token, Io& /*io*/) {
    return token.identity == expected;
  };
  login.source = {
      .identity = {.account = forecast.identity,
                   .description = std::string{forecast.identity.empty() ? kUnnamedAccount : ""}},
      .key = std::move(forecast.key),
      .known_by = forecast.doubt.empty() ? KnownBy::kKey : KnownBy::kResult,
      .fetch = [gcloud](Io& world) { return ask_gcloud(gcloud, world); }};
  login.source.inspect = [gcloud = std::move(gcloud), doubt = forecast.doubt](Source& source) {
    inspect_helper(gcloud, doubt, source);
  };
  return login;
}

}  // namespace k8s_auth::gcp
