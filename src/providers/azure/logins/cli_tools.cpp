#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/secrets.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/text.h"
#include "providers/azure/dialects.h"
#include "providers/azure/entra.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

struct Tool {
  std::string_view name;
  std::string_view login_command;
  std::string_view logout_command;
  std::string_view token_member;
  std::optional<TimePoint> (*expiry)(const Json& output);

  const Setting* folder = nullptr;
  std::string_view usual_folder;  // in the home folder
  std::string_view account_file;  // rewritten by every login, logout and change of account
  std::string_view options_file;

  // A wrapper may choose another folder on any run, so only the tool itself is cached for.
  bool (*is_itself)(const std::string& path);
};

// Each installer writes a launcher of its own, and all of them start this Python module.
bool is_az_itself(const std::string& path) {
  const std::string script = read_bytes_if_present(path).value_or("");
  return contains(script, "azure.cli") && !contains(script, kAzConfigDir.name());
}

// azd is one compiled file of tens of MiB. A version manager's shim links to another name.
bool is_azd_itself(const std::string& path) {
  return program_name(real_path(path)).starts_with("azd") && status_of(path).size > 10 * kMebibyte;
}

// An older az prints only a local time with no zone.
std::optional<TimePoint> az_expiry(const Json& output) {
  if (const auto epoch = integer_at(output, "expires_on"); epoch && *epoch > 0) {
    return from_epoch(*epoch);
  }
  const auto as_if_utc = parse_time(text_at(output, "expiresOn"));
  return as_if_utc ? std::optional{from_local_time(*as_if_utc)} : std::nullopt;
}

std::optional<TimePoint> azd_expiry(const Json& output) { return time_at(output, "expiresOn"); }

constexpr Tool kAz{.name = "az",
                   .login_command = "az login",
                   .logout_command = "az logout",
                   .token_member = "accessToken",
                   .expiry = az_expiry,
                   .folder = &kAzConfigDir,
                   .usual_folder = ".azure",
                   .account_file = "azureProfile.json",
                   .options_file = "config",
                   .is_itself = is_az_itself};
constexpr Tool kAzd{.name = "azd",
                    .login_command = "azd auth login",
                    .logout_command = "azd auth logout",
                    .token_member = "token",
                    .expiry = azd_expiry,
                    .folder = &kAzdConfigDir,
                    .usual_folder = ".azd",
                    .account_file = "auth.json",
                    .options_file = "config.json",
                    .is_itself = is_azd_itself};

std::string variable_of(const Program& program, std::string_view name) {
  return program.variable(name).value_or("");
}

// Where the program itself will look for its state.
std::string state_file(const Tool& tool, const Program& program, std::string_view name) {
  std::string folder = variable_of(program, tool.folder->name());
  if (folder.empty()) {
    const std::string home = variable_of(program, kHomeVariable);
    folder = in_folder(home.empty() ? account_home() : home, tool.usual_folder);
  }
  return in_folder(folder, name);
}

// What says who is signed in, and since when: a new login of the same user writes the same bytes.
std::optional<CacheKey> tool_state(const Tool& tool, const Program& program,
                                   const FileAccess& files) {
  const std::string account_path = state_file(tool, program, tool.account_file);
  const auto account = files.read_bytes_if_present(account_path);
  if (!account || !is_absolute(account_path)) {
    return std::nullopt;
  }
  const auto path =
      find_program({.arguments = {std::string{tool.name}}, .environment = program.environment});
  const auto [seconds, nanoseconds] = status_of(account_path).written_at;
  if (!path || !tool.is_itself(*path)) {
    return std::nullopt;
  }
  return CacheKey{
      *path, account_path, *account, fmt::format("{} {}", seconds, nanoseconds),
      files.read_bytes_if_present(state_file(tool, program, tool.options_file)).value_or("")};
}

// azd can be told to pass the question on, to az or to an editor.
bool asks_az(const Tool& tool, const Program& program, const FileAccess& files) {
  const auto options =
      &tool == &kAzd ? files.read_bytes_if_present(state_file(tool, program, tool.options_file))
                     : std::nullopt;
  return options && contains(*options, "useAzCliAuth");
}

std::optional<CacheKey> tool_key(const Tool& tool, const Program& program,
                                 const FileAccess& files) {
  auto state = tool_state(tool, program, files);
  if (state && asks_az(tool, program, files)) {
    const auto az_state = tool_state(kAz, program, files);
    if (!az_state) {
      return std::nullopt;
    }
    extend(*state, *az_state);
  }
  if (!state || (&tool == &kAzd && !variable_of(program, "AZD_AUTH_ENDPOINT").empty())) {
    return std::nullopt;
  }
  // Either may be signed in as the host's managed identity.
  CacheKey key = machine_key(*std::move(state));
  extend(key, program.arguments);
  for (const char* name : {"AZURE_CLOUD_NAME", "AZURE_TENANT_ID", "AZURE_SUBSCRIPTION_ID"}) {
    key.push_back(variable_of(program, name));
  }
  return key;
}

Token run_tool(const Tool& tool, const Program& program, Io& io) {
  const std::string remedy = fmt::format("run `{}`", tool.login_command);
  const Json output = run_json_helper(program, io, remedy);
  const Secret value{std::string{trim(text_at(output, tool.token_member))}};
  const auto expiry = tool.expiry(output);
  const bool has_token = !value.empty() && is_made_of(value.reveal(), "-._~+/=");
  if (!has_token || !expiry || *expiry <= io.now()) {
    std::string_view flaw = expiry ? "a token that has expired" : "no readable expiry";
    flaw = has_token ? flaw : "no usable token";
    fail({.code = Exit::kCredentialFile,
          .message = fmt::format("{} printed {}", tool.name, flaw),
          .help = remedy});
  }
  return {.credential = value, .expires_at = *expiry, .identity = account_of(value.reveal())};
}

Login tool_login(const Inputs& inputs, const Tool& tool, const Sourced& resource,
                 std::vector<std::string> arguments) {
  SettingsReader& settings = inputs.settings;
  settings.observe(*tool.folder);  // so that doctor lists it
  // Out of the current folder, whose project files could steer the tool to another tenant.
  Program program{.name = std::string{tool.name},
                  .arguments = std::move(arguments),
                  .environment = settings.helper_environment(),
                  .folder = top_folder()};
  if (inputs.dialect == Dialect::kKubelogin || inputs.io.deadline.binding()) {
    program.limit = inputs.io.deadline.length();
  }
  const auto key = tool_key(tool, program, settings.files());
  Login login{.source = {.identity = {.description = fmt::format("the account of {}", tool.name),
                                      .audience = resource.text()},
                         .key = key.value_or(CacheKey{}),
                         .known_by = key ? KnownBy::kKey : KnownBy::kResult},
              .costly = true};
  const Tool& keeper = asks_az(tool, program, settings.files()) ? kAz : tool;
  login.keeper = {.place = parent_folder(state_file(keeper, program, keeper.account_file)),
                  .login_command = std::string{keeper.login_command},
                  .logout_command = std::string{keeper.logout_command}};
  if (key && &keeper == &kAz) {
    // az keeps each token that it prints in this file, until a logout. Finding ours there proves
    // that the folder in the key is the one that az used, whomever a left-over profile names.
    login.confirm = [path = state_file(kAz, program, "msal_token_cache")](const Token& token,
                                                                          Io& /*io*/) {
      const auto read = [&path](const char* ending) {
        return read_bytes_if_present(path + ending, 16 * kMebibyte).value_or("");
      };
      return contains(read(".json") + decrypt_for_account(read(".bin")).value_or(""),
                      token.bearer().reveal());
    };
  }
  login.source.inspect = [program](Source& inspected) {
    constexpr std::string_view kDoubt = "it is a wrapper, or its record of accounts was not found";
    inspect_helper(program, inspected.known_by == KnownBy::kKey ? "" : kDoubt, inspected);
  };
  login.source.fetch = [&tool, program](Io& io) { return run_tool(tool, program, io); };
  return login;
}

// az would take `-x` for an option, and `@x` for a file to read.
void add_option(SettingsReader& settings, std::vector<std::string>& arguments, const char* option,
                const Sourced& value, std::string_view suffix = "") {
  if (value.text().starts_with('-') || contains(value.text(), "@")) {
    settings.reject(*value.setting, value.value,
                    {.code = Exit::kInvalid,
                     .message = value.value.source + " must neither start with - nor hold an @",
                     .help = "use the id"});
  }
  if (value) {
    arguments.insert(arguments.end(), {option, value.text() + std::string{suffix}});
  }
}

}  // namespace

Login azure_cli(const Inputs& inputs) {
  SettingsReader& settings = inputs.settings;
  std::vector<std::string> arguments{"az", "account", "get-access-token", "-o", "json"};
  const Sourced resource = read_resource(settings);
  add_option(settings, arguments, "--resource", resource);
  add_option(settings, arguments, "--tenant", read_tenant(inputs));
  add_option(settings, arguments, "--subscription", read_sourced(settings, kSubscription));
  return tool_login(inputs, kAz, resource, std::move(arguments));
}

Login developer_cli(const Inputs& inputs) {
  SettingsReader& settings = inputs.settings;
  std::vector<std::string> arguments{"azd", "auth", "token", "-o", "json", "--no-prompt"};
  const Sourced resource = read_resource(settings);
  add_option(settings, arguments, "--scope", resource, "/.default");
  add_option(settings, arguments, "--tenant-id", read_tenant(inputs));
  return tool_login(inputs, kAzd, resource, std::move(arguments));
}

}  // namespace k8s_auth::azure
