#include "providers/aws/profile_file.h"

#include <algorithm>
#include <array>
#include <optional>

#include "k8s_auth/util/text.h"

namespace k8s_auth::aws {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kCommentMarks = "#;";
constexpr std::string_view kProfilePrefix = "profile ";
constexpr std::array<std::string_view, 3> kKeyParts{"aws_access_key_id", "aws_secret_access_key",
                                                    "aws_session_token"};

using SectionMap = decltype(Profiles::sections);

// Text that was pasted from a web page has no-break spaces among its blanks.
std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  for (text = trim(text); text.starts_with(kNoBreakSpace); text = trim(text)) {
    text.remove_prefix(kNoBreakSpace.size());
  }
  for (; text.ends_with(kNoBreakSpace); text = trim(text)) {
    text.remove_suffix(kNoBreakSpace.size());
  }
  return text;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// As in "C:\My Tools\keys.cmd" "a b", which the AWS CLI runs and Go's SDK would break.
bool quotes_only_its_program(std::string_view command) {
  const std::size_t closing = command.find(command.substr(0, 1), 1);
  return closing != std::string_view::npos && command[closing - 1] != ' ' &&
         command.substr(closing + 1).starts_with(' ');
}

// A mark starts a comment only after a blank, as secrets and URLs may hold one.
std::string_view before_comment(std::string_view line) {
  std::size_t mark = line.find_first_of(kCommentMarks, 1);
  while (mark != std::string_view::npos && !contains(kBlanks, line.substr(mark - 1, 1))) {
    mark = line.find_first_of(kCommentMarks, mark + 1);
  }
  return line.substr(0, mark);
}

// What stands between the brackets, as "NAME" or "TYPE NAME".
std::optional<std::string> section_heading(std::string_view line) {
  line = trim_blanks(line.substr(0, line.find_first_of(kCommentMarks)));
  if (!line.starts_with('[') || !line.ends_with(']')) {
    return std::nullopt;
  }
  line = trim(line.substr(1, line.size() - 2));
  const std::size_t gap = line.find_first_of(kBlanks);
  if (gap == std::string_view::npos) {
    return std::string{line};
  }
  return std::string{line.substr(0, gap)}.append(" ").append(unquoted(trim(line.substr(gap))));
}

// Returns the property that later indented lines belong to.
Property* add_line(std::string_view line, Property place, Section& section, Property* previous) {
  const bool indented = contains(kBlanks, line.substr(0, 1));
  const std::string_view content = before_comment(trim(line));
  const std::size_t separator = content.find_first_of("=:");
  if (separator == std::string_view::npos) {
    if (indented && previous != nullptr && !previous->text.empty()) {
      previous->text.append("\n").append(trim(line));
    }
    return previous;
  }
  const std::string key = to_lower(trim_blanks(content.substr(0, separator)));
  const std::string_view value = trim_blanks(content.substr(separator + 1));
  place.text =
      key == "credential_process" && quotes_only_its_program(value) ? value : unquoted(value);
  if (indented && previous != nullptr && previous->text.empty()) {
    previous->nested[key] = std::move(place.text);
    return previous;
  }
  return &(section[key] = std::move(place));
}

SectionMap parse_sections(std::string_view bytes, ProfileFile file) {
  std::string text = replace_all(bytes, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');

  SectionMap sections;
  Section* section = nullptr;
  Property* previous = nullptr;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).empty() || contains(kCommentMarks, trim(line).substr(0, 1))) {
      continue;
    }
    if (const auto heading = section_heading(line)) {
      section = &sections[*heading];
      previous = nullptr;
    } else if (section != nullptr) {
      previous = add_line(line, {.file = file, .line = number}, *section, previous);
    }
  }
  return sections;
}

void lay_over(Section section, Section& merged) {
  // The parts of one access key never come from two files.
  if (section.contains("aws_access_key_id") || section.contains("aws_secret_access_key")) {
    for (const std::string_view key : kKeyParts) {
      merged.erase(std::string{key});
    }
  }
  section.merge(merged);
  merged = std::move(section);
}

// Within one file, [NAME] hides [profile NAME].
void add_either_heading(const SectionMap& sections, Profiles& profiles) {
  for (const auto& [heading, section] : sections) {
    if (heading.starts_with("sso-session ")) {
      profiles.sections[heading] = section;
    } else if (!heading.starts_with(kProfilePrefix)) {
      lay_over(section, profiles.sections[std::string{kProfilePrefix} + heading]);
    } else if (!sections.contains(heading.substr(kProfilePrefix.size()))) {
      lay_over(section, profiles.sections[heading]);
    }
  }
}

}  // namespace

Profiles parse_profiles(std::string_view config, std::string_view credentials) {
  Profiles profiles;
  for (auto& [heading, section] : parse_sections(config, ProfileFile::kConfig)) {
    if (heading == "default") {
      profiles.sections.try_emplace("profile default", std::move(section));
    } else if (heading.starts_with(kProfilePrefix) || heading.starts_with("sso-session ") ||
               heading.starts_with("services ")) {
      profiles.sections[heading] = std::move(section);
    } else {
      profiles.misplaced.insert(heading);
    }
  }
  for (auto& [heading, section] : parse_sections(credentials, ProfileFile::kCredentials)) {
    if (heading.starts_with(kProfilePrefix)) {
      profiles.misplaced.insert(heading.substr(kProfilePrefix.size()));
    } else {
      lay_over(std::move(section), profiles.sections[std::string{kProfilePrefix} + heading]);
    }
  }
  return profiles;
}

Profiles parse_older_profiles(std::string_view config, std::string_view credentials,
                              bool loads_config) {
  Profiles profiles;
  SectionMap sections = parse_sections(credentials, ProfileFile::kCredentials);
  if (loads_config) {
    add_either_heading(parse_sections(config, ProfileFile::kConfig), profiles);
  } else {
    for (auto& entry : sections) {
      std::erase_if(entry.second, [](const auto& property) {
        return property.first != "credential_process" &&
               std::ranges::find(kKeyParts, property.first) == kKeyParts.end();
      });
    }
  }
  add_either_heading(sections, profiles);
  for (auto& entry : profiles.sections) {
    entry.second.erase("login_session");  // it came after that SDK
  }
  return profiles;
}

}  // namespace k8s_auth::aws
