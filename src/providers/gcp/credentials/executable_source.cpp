#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"
#include "providers/gcp/credentials/credentials_file.h"
#include "providers/gcp/services.h"
#include "providers/gcp/settings.h"

// A program that prints the subject token, by the protocol of Google's AIP 4117.
namespace k8s_auth::gcp {
namespace {

constexpr Milliseconds kDefaultProgramLimit{30'000};
constexpr Milliseconds kShortestProgramLimit{5'000};
constexpr Milliseconds kLongestProgramLimit{120'000};

struct Executable {
  Program program;
  std::string output_file;              // where the program keeps its last answer
  std::optional<Diagnostic> forbidden;  // why it may not run
};

// A well-formed answer: a token, or the reason that there is none.
struct Answer {
  std::string token;
  Diagnostic failure;
};

// Go matches the names in any case.
Json with_lower_case_names(const Json& answer) {
  Json renamed = Json::object();
  for (const char* name : {"version", "success", "token_type", "expiration_time", "id_token",
                           "saml_response", "code", "message"}) {
    renamed[name] = member_in_any_case(answer, name);
  }
  return renamed;
}

Diagnostic reported_failure(const Json& answer, const std::string& what) {
  return {.code = Exit::kCredentialFile,
          .message = what + " reports a failure",
          .provider_code = text_at(answer, "code"),
          .reply = text_at(answer, "message")};
}

Answer read_answer(const std::string& text, const std::string& what, bool needs_expiry,
                   TimePoint now) {
  const auto flawed = [&](std::string_view flaw) {
    return Diagnostic{.code = Exit::kCredentialFile, .message = fmt::format("{} {}", what, flaw)};
  };
  const Json answer =
      with_lower_case_names(parse_json(decode_text(text), what, Exit::kCredentialFile));
  if (!member(answer, "success").is_boolean()) {
    fail(flawed("has no boolean `success`"));
  }
  if (!is_true_at(answer, "success")) {
    return {.failure = reported_failure(answer, what)};
  }
  if (integer_at(answer, "version") != 1) {
    fail(flawed("must have `version` 1"));
  }
  const std::int64_t expiry = integer_at(answer, "expiration_time").value_or(0);
  if (expiry == 0 && needs_expiry) {
    fail(flawed("has no `expiration_time`, which `output_file` requires"));
  }
  if (expiry != 0 && from_epoch(expiry) < now) {
    return {.failure = flawed("holds a token that expired at " + format_time(from_epoch(expiry)))};
  }
  const std::string type = text_at(answer, "token_type");
  const bool is_saml = type == "urn:ietf:params:oauth:token-type:saml2";
  if (!is_saml && type != "urn:ietf:params:oauth:token-type:jwt" &&
      type != "urn:ietf:params:oauth:token-type:id_token") {
    fail(flawed("has a `token_type` other than the URN of jwt, id_token or saml2"));
  }
  const std::string_view field = is_saml ? "saml_response" : "id_token";
  Answer found{.token = text_at(answer, field)};
  if (trim(found.token).empty()) {
    fail(flawed(fmt::format("has no `{}`", field)));
  }
  return found;
}

// Not `run_json_helper`: this protocol may answer on stderr, and explains a failure in JSON.
std::string run_executable(const Program& program, Io& io) {
  const ProgramResult result = io.run(program, io.deadline);
  const std::string& text = trim(result.output).empty() ? result.errors : result.output;
  if (result.status == 0) {
    return text;
  }
  const Json answer = with_lower_case_names(parse_object_or_null(text));
  Diagnostic fault = reported_failure(answer, program.name);
  fault.message = fmt::format("{} exited with status {}", program.name, result.status);
  if (fault.reply.empty() && parse_object_or_null(result.errors).is_null()) {
    fault.reply = result.errors;
  }
  fail(std::move(fault));
}

Token obtain_from_executable(const Executable& executable, Io& io) {
  const bool keeps_answer = !executable.output_file.empty();
  const auto kept = keeps_answer ? read_if_present(executable.output_file) : std::nullopt;
  Answer answer;
  if (kept && !trim(*kept).empty()) {
    answer = read_answer(*kept, "the output file " + executable.output_file, true, io.now());
  }
  if (answer.token.empty()) {
    if (executable.forbidden) {
      fail(*executable.forbidden);
    }
    const std::string text = run_executable(executable.program, io);
    answer = read_answer(text, "the output of " + executable.program.name, keeps_answer, io.now());
  }
  if (answer.token.empty()) {
    fail(answer.failure);
  }
  return {Secret{std::string{trim(answer.token)}}};
}

// As Google's libraries split it: at white space, with no quoting.
std::vector<std::string> command_words(std::string_view command) {
  std::vector<std::string> words;
  for (command = trim(command); !command.empty();
       command = trim(command.substr(words.back().size()))) {
    words.emplace_back(command.substr(0, command.find_first_of(kWhitespace)));
  }
  return words;
}

std::vector<std::string> executable_environment(const Settings& settings,
                                                const Federation& federation,
                                                const std::string& output_file) {
  std::vector<std::string> environment = settings.helper_environment();
  for (const auto& [name, value] : Fields{{"AUDIENCE", federation.audience},
                                          {"TOKEN_TYPE", federation.subject_token_type},
                                          {"INTERACTIVE", "0"},
                                          {"IMPERSONATED_EMAIL", federation.impersonated_account},
                                          {"OUTPUT_FILE", output_file}}) {
    if (!value.empty()) {
      environment.push_back(fmt::format("GOOGLE_EXTERNAL_ACCOUNT_{}={}", name, value));
    }
  }
  return environment;
}

std::optional<Diagnostic> check_permission(SettingsReader& settings, const std::string& program) {
  const Value allowed = settings.get(kAllowExecutables);
  if (allowed.text == "1") {
    return std::nullopt;
  }
  return Diagnostic{
      .code = allowed ? Exit::kInvalid : Exit::kMissing,
      .message = fmt::format("the credentials file may not run {}", program),
      .setting = std::string{kAllowExecutables.name()},
      .origin = allowed.origin,
      .help = fmt::format("if you trust the file, set {} to exactly 1", kAllowExecutables.name())};
}

}  // namespace

Source executable_source(const CredentialFields& source, const Federation& federation) {
  const CredentialFields fields = source.object("executable");
  Executable executable{.output_file = fields.text("output_file")};
  Program& program = executable.program;
  program.arguments = command_words(fields.text("command", Need::kRequired));
  program.limit =
      Milliseconds{fields.integer("timeout_millis").value_or(kDefaultProgramLimit.count())};
  program.limit_help = "raise timeout_millis";
  if (program.limit < kShortestProgramLimit || program.limit > kLongestProgramLimit) {
    fields.reject("timeout_millis", "must lie between 5000 and 120000");
  }
  if (program.arguments.empty()) {
    return {};
  }
  program.name = program.arguments.front();
  program.environment =
      executable_environment(source.settings(), federation, executable.output_file);

  // A kept answer needs no permission, so the lack of one is a fault at once only without it.
  executable.forbidden = check_permission(source.settings(), program.name);
  if (executable.forbidden && executable.output_file.empty()) {
    source.settings().note_fault(*executable.forbidden);
  }
  // A relative path is another program in another folder.
  return {.name = has_folder(program.name) ? absolute_path(program.name) : program.name,
          .facts = {{"subject token program", program.name}},
          .known_by = KnownBy::kClaimsOfResult,
          .fetch = [executable](Io& io) { return obtain_from_executable(executable, io); }};
}

}  // namespace k8s_auth::gcp
