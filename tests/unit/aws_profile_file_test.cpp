#include <gmock/gmock.h>

#include "providers/aws/profile_file.h"

namespace k8s_auth::aws {
namespace {

using ProfileTexts = std::map<std::string, std::string>;

ProfileTexts default_profile(std::string_view config, std::string_view credentials = "") {
  const Profiles profiles = parse_profiles(config, credentials);
  ProfileTexts texts;
  for (const auto& [key, property] : profiles.sections.at("profile default")) {
    texts[key] = property.text;
  }
  return texts;
}

TEST(AwsProfileFile, SplitsAtTheFirstSeparatorAndDropsOnePairOfQuotes) {
  EXPECT_EQ(default_profile("[ default ]\nA=b:c\nd : e=f\ng = \"'h'\"\ni = \"j'\n"),
            (ProfileTexts{{"a", "b:c"}, {"d", "e=f"}, {"g", "'h'"}, {"i", "\"j'"}}));
}

TEST(AwsProfileFile, KeepsTheQuotesOfACommandsFirstAndLastWords) {
  const auto command = [](const std::string& text) {
    return default_profile("[default]\ncredential_process = " + text).at("credential_process");
  };
  EXPECT_EQ(command(R"("my keys" a "b c")"), R"("my keys" a "b c")");
  EXPECT_EQ(command(R"("keys "a b" c")"), R"(keys "a b" c)");
  EXPECT_EQ(command(R"("keys a")"), "keys a");
}

TEST(AwsProfileFile, StartsACommentInAValueOnlyAfterABlank) {
  EXPECT_EQ(default_profile("[default]#x\n;a = 1\n  #b = 2\nc = 3#4;5\t;6\nd = \"7 #8\"\n"),
            (ProfileTexts{{"c", "3#4;5"}, {"d", "\"7"}}));
}

TEST(AwsProfileFile, SkipsNonsenseAndMergesRepeatedSections) {
  EXPECT_EQ(default_profile("a = 0\n[default]\nb = 1\nnonsense\nc = 2\n[default]\nb = 3\n"),
            (ProfileTexts{{"b", "3"}, {"c", "2"}}));
}

TEST(AwsProfileFile, NestsOnlyUnderAnEmptyValue) {
  const std::string_view text = "[default]\na =\n  b = 1\nc = 2\n  d = 3\n  more\n";
  EXPECT_EQ(default_profile(text), (ProfileTexts{{"a", ""}, {"c", "2"}, {"d", "3\nmore"}}));
  EXPECT_EQ(parse_profiles(text, "").sections.at("profile default").at("a").nested.at("b"), "1");
}

TEST(AwsProfileFile, LetsProfileDefaultReplaceDefault) {
  EXPECT_EQ(default_profile("[profile default]\na = 1\n[default]\nb = 2\n"),
            (ProfileTexts{{"a", "1"}}));
}

TEST(AwsProfileFile, LetsTheCredentialsFileWinKeyByKeyButKeepsAnAccessKeyWhole) {
  EXPECT_EQ(default_profile("[default]\na = 1\nb = 2\naws_session_token = old\n",
                            "[default]\nb = 3\naws_access_key_id = new\n"),
            (ProfileTexts{{"a", "1"}, {"b", "3"}, {"aws_access_key_id", "new"}}));
}

TEST(AwsProfileFile, DropsHeadingsOfTheOtherFilesForm) {
  const Profiles profiles = parse_profiles("[one]\na = 1\n", "[profile two]\na = 1\n");
  EXPECT_THAT(profiles.sections, testing::IsEmpty());
  EXPECT_THAT(profiles.misplaced, testing::ElementsAre("one", "two"));
}

}  // namespace
}  // namespace k8s_auth::aws
