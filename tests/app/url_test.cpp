#include "base/url.h"

#include <random>

#include "app/config/paths.h"
#include "app/config/secrets.h"
#include "base/error.h"
#include "support/scratch.h"

namespace nnpipe::test {
namespace {

TEST(Url, AnAtSignAfterTheHostDoesNotMoveIt)
{
    for (const char *text :
         {"http://cam:8080/video?user=a@b.example", "http://cam:81/video?user=a@b.example",
          "http://cam/a@b.example", "rtsp://cam:554/main@b.example/1", "http://cam:81/live@2",
          "http://a.example:81/v2/models/a@b", "http://[::1]:81?a@b.example"}) {
        const SplitUrl split = splitUrl(text);
        EXPECT_EQ(split.url, text);
        EXPECT_EQ(credentialsOf(text), "") << text;
        EXPECT_EQ(app::hideSecrets(text), text);
    }
    EXPECT_EQ(withoutSecrets("http://cam:8080/video?user=a@b.example"), "http://cam:8080/video?");
    EXPECT_EQ(splitUrl("rtsp://cam:554#a@b.example").url, "rtsp://cam:554/#a@b.example");

    const std::string both = "http://me:p@ss@cam/video?user=a@b.example";
    EXPECT_EQ(splitUrl(both).url, "http://cam/video?user=a@b.example");
    EXPECT_EQ(credentialsOf(both), "me:p@ss");
    EXPECT_EQ(app::hideSecrets(both), "http://me:***@cam/video?user=a@b.example");
}

TEST(Url, OneThatCanBeReadInTwoWaysIsRefusedAndHidden)
{
    for (const char *text :
         {"rtsp://admin:12/cret@cam/live", "rtsp://admin:s@e/cret@192.0.2.1/live",
          "rtsp://admin:123456#cret@cam", "http://me:cret@cam:8o/a@b.example",
          "http://cam:8o8o/video?user=cret@b.example"}) {
        const std::string error = errorOf([&] { splitUrl(text); });
        EXPECT_THAT(error, Mentions("Percent-encode")) << text;
        EXPECT_THAT(error + withoutSecrets(text) + app::hideSecrets(text),
                    testing::Not(Mentions("cret")));
    }
}

TEST(Url, TheSchemeIsInLowerCase)
{
    EXPECT_EQ(schemeOf("RTSP://admin:two words@cam"), "rtsp");
    for (const char *text : {"", "://cam", "models/a://b", "libcamera:front", "cam:554/a://b"})
        EXPECT_EQ(schemeOf(text), "") << text;
}

TEST(Url, OnlyThePathSaysWhetherItIsAVideoFile)
{
    for (const char *text : {"http://cam/a b/100%.MP4", "http://me:a?b@cam/v.mp4?x=1",
                             "http://my_cam:81/v.mp4#t=3", "http://cam/é.mkv"})
        EXPECT_TRUE(app::namesVideoFile(text)) << text;
    for (const char *text : {"http://cam.mov", "http://cam/live?as=v.mp4", "http://cam/live#v.mp4"})
        EXPECT_FALSE(app::namesVideoFile(text)) << text;
}

TEST(Url, WhateverFollowsTheHostItIsThatHostOrRefused)
{
    constexpr std::string_view kLetters = "@@/?#:=&.a1%";
    std::mt19937 random(1);
    for (int i = 0; i < 20000; i++) {
        const std::string user = std::array{"", "me@", "me:p@ss@"}.at(random() % 3);
        const std::string host =
            std::array{"cam", "cam:81", "cam:8080", "a.example"}.at(random() % 4);
        std::string rest = "/";
        for (size_t length = random() % 12; length > 0; length--)
            rest += kLetters[random() % kLetters.size()];
        const std::string url = fmt::format("http://{}{}{}", user, host, rest);
        try {
            ASSERT_EQ(splitUrl(url).url, fmt::format("http://{}{}", host, rest)) << url;
        } catch (const std::exception &) {
            ASSERT_THAT(host, testing::AnyOf("cam", "cam:81")) << url;
        }
        ASSERT_THAT(app::hideSecrets(url), testing::Not(Mentions("ss"))) << url;
    }
}

} // namespace
} // namespace nnpipe::test
