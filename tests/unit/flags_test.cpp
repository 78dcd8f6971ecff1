#include "k8s_auth/settings/flags.h"

#include <gtest/gtest.h>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr Setting kNameFlag{.flag = "name", .letter = 'n', .flag_alias = "alias"};
constexpr Setting kSwitchFlag{.flag = "on", .kind = Kind::kSwitch};
constexpr Setting kLevelFlag{.flag = "verbose", .kind = Kind::kLevel, .letter = 'v'};
constexpr std::array kFlagTable{&kNameFlag, &kSwitchFlag, &kLevelFlag};

std::vector<std::string> command_line(std::string_view line) {
  const auto words = split(line, ' ');
  return {words.begin(), words.end()};
}

std::string spell_flags(const std::vector<Assignment>& flags) {
  std::string text;
  for (const Assignment& flag : flags) {
    text += flag.name + "(" + flag.value + ")";
  }
  return text;
}

std::string outcome_of(std::string_view line) {
  try {
    const ParsedArguments parsed = parse_arguments(command_line(line), kFlagTable);
    return spell_flags(parsed.flags) + join(parsed.words, ",") + (parsed.wants_help ? "?" : "");
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Flags, TakePflagsSpellings) {
  EXPECT_EQ(outcome_of("-na -n=b --alias c --name=d=e"), "name(a)name(b)name(c)name(d=e)");
  EXPECT_EQ(outcome_of("--name= word"), "name()word");
  EXPECT_EQ(outcome_of("--name --on= -n -- --on"), "name(--on=)name(--)on(true)");
  EXPECT_EQ(outcome_of("--on false --on=false --on="), "on(true)on(false)on()false");
  EXPECT_EQ(outcome_of("-vv -v 3 -v4 -v word"),
            "verbose(true)verbose(3)verbose(4)verbose(true)word");
  EXPECT_EQ(outcome_of("a - ++ -- --on -h --"), "a,-,++,--on,-h,--");
  EXPECT_EQ(outcome_of("word -h"), "word?");
}

TEST(Flags, AreRefusedWithoutQuotingAValue) {
  EXPECT_EQ(outcome_of("--nmae=hunter2"), "unknown flag --nmae");
  EXPECT_EQ(outcome_of("-phunter2"), "unknown flag -p");
  EXPECT_EQ(outcome_of("-5"), "unknown flag -5");
  EXPECT_EQ(outcome_of("--Qx8~hunter2"), "unknown flag");
  EXPECT_EQ(outcome_of("-n hunter2 --name"), "--name needs a value");
}

TEST(Flags, CanBeReadOnARefusedCommandLine) {
  EXPECT_EQ(spell_flags(known_flags_in(command_line("--wrong x --on -n a --name"), kFlagTable)),
            "name(a)on(true)");
}

TEST(Flags, ValuesAreNotTakenForTheCommand) {
  EXPECT_EQ(find_first_word(command_line("-n aws -v 2 --on gcp"), kFlagTable), 5U);
}

}  // namespace
}  // namespace k8s_auth
