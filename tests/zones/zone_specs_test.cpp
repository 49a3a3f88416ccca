#include "config/description_file.h"
#include "config/setting_text.h"
#include "support/scratch.h"

namespace nnpipe::test {
namespace {

using namespace std::chrono_literals;

PostprocessSettings settingsIn(const std::string &text)
{
    const Scratch scratch;
    return readConfig(scratch.write("z.yaml", "postprocess:\n" + text), Section::Postprocess)
        .postprocess;
}

TEST(ZoneSpecs, EveryKeyIsReadAndSurvivesBeingAProperty)
{
    const PostprocessSettings settings = settingsIn(R"(
  zones:
    'a "b": {c} #d':
      Points: [[0, 0], [10.5, 0], [10.5, 0], ["9", 9], [0, 0]]
      classes: [car, 7]
      anchor: centre
      margin: 0.3
      delay: 250ms
      dwell: 1.5 min
  lines:
    door: {points: [[0, 0.5], [1, 0.5]], directions: [yes, "no"]}
)");
    const ZoneSpec &zone = (*settings.zones)->list.at(0);
    EXPECT_EQ(zone.name, R"(a "b": {c} #d)");
    ASSERT_EQ(zone.points.size(), 3U);
    EXPECT_EQ(zone.points[1].x, 10.5F);
    EXPECT_THAT(zone.classes.names, testing::ElementsAre("car", "7"));
    EXPECT_EQ(zone.anchor, AnchorPoint::Center);
    EXPECT_EQ(zone.margin, 0.3F);
    EXPECT_EQ(zone.delay, 250ms);
    EXPECT_EQ(zone.dwell, 90s);
    EXPECT_THAT((*settings.lines)->list.at(0).directions, testing::ElementsAre("yes", "no"));
    EXPECT_FALSE(settingsIn("  zones: {}\n  lines:\n").counts());
}

TEST(ZoneSpecs, AMistakeNamesItsLine)
{
    for (const auto &[keys, cause] :
         {std::pair("points: [[0,0],[9,9],[9,0],[0,9]]", "the edges cross"),
          {"points: [[0,0],[5,5],[9,9]]", "enclose nothing"},
          {"points: [[0,0],[1.1,0],[1,1]]", "look like shares"},
          {"points: [0,0,9,0,9,9]", "3 to 128 corners"},
          {"points: [(0,0),(9,0),(9,9)]", "3 to 128 corners"},
          {"points: [[0,0],[9,0,5],[9,9]]", "a list of 2 numbers"},
          {"points: [[0,0],[9,.nan],[9,9]]", "a list of 2 numbers"},
          {"dwel: 3", "Did you mean 'dwell'?"},
          {"directions: [a, b]", "unknown key 'directions' in the zone 'a'"},
          {"dwell: 3 days", "written like 2.5, 500ms or 3min"},
          {"dwell: -1", "a time of up to"}})
        EXPECT_THAT(errorOf([given = keys] {
                        settingsIn(fmt::format("  zones:\n    a:\n      {}\n", given));
                    }),
                    Mentions("z.yaml:4", cause));
    EXPECT_THAT(errorOf([] { settingsIn("  lines: [[0,0],[9,9]]"); }), Mentions("needs a name"));
    EXPECT_THAT(errorOf([] { settingsIn("  lines: {a: [[5,5],[5,5]]}"); }),
                Mentions("found 1 point"));
    EXPECT_THAT(errorOf([] { settingsIn("  lines: {a: {classes: car}}"); }), Mentions("no points"));
}

} // namespace
} // namespace nnpipe::test
