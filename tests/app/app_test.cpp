/* Passwords in addresses, and the names of files. */

#include <fmt/core.h>

#include "app/config/paths.h"
#include "app/config/secrets.h"
#include "app/runtime/recording.h"
#include "base/url.h"
#include "support/scratch.h"

namespace nnpipe::test {

namespace {

TEST(Secrets, AnAddressIsSplitHoweverItsPasswordIsTyped)
{
    for (const auto &[typed, password] : {std::pair{"plain", "plain"},
                                          {"p@ss", "p@ss"},
                                          {"p%40ss", "p@ss"},
                                          {"a/b:c", "a/b:c"},
                                          {"12%2F34", "12/34"},
                                          {"a/b@c", "a/b@c"},
                                          {"a#b?c", "a#b?c"},
                                          {"two words", "two words"},
                                          {"100%", "100%"}}) {
        const std::string url = fmt::format("rtsp://admin:{}@127.0.0.1:554/live", typed);
        const SplitUrl address = splitUrl(url);
        EXPECT_EQ(address.url, "rtsp://127.0.0.1:554/live");
        EXPECT_EQ(address.user, "admin");
        EXPECT_EQ(address.password, password);
        EXPECT_EQ(app::hideSecrets("at " + url + " now"),
                  "at rtsp://admin:***@127.0.0.1:554/live now");
    }
}

TEST(Secrets, TextWithNoneIsLeftAlone)
{
    for (const char *text : {"rtsp://127.0.0.1:554/live@2", "http://[::1]:80/a@b", "a=b ://",
                             "rtsp://viewer@localhost/live", "password="})
        EXPECT_EQ(app::hideSecrets(text), text);
}

TEST(Secrets, NamedOnesAreHidden)
{
    EXPECT_EQ(app::hideSecrets("http://localhost/v?user=a&pwd=b&x=1 user-pw=\"c d\" Token=e"),
              "http://localhost/v?user=a&pwd=***&x=1 user-pw=\"***\" Token=***");
}

TEST(NumberedName, OnlyTheLastNumberInTheFileNameIsOne)
{
    const auto name = app::NumberedName::of("%d/100%s-%d-%04d.jpg");
    EXPECT_EQ(name.at(7), "%d/100%s-%d-0007.jpg");
    EXPECT_EQ(name.asFormat(), "%%d/100%%s-%%d-%04d.jpg");
    EXPECT_EQ(app::NumberedName::of("%d/50%n.jpg").asFormat(), "%%d/50%%n.jpg");
}

TEST(Recording, ANewOneComesAfterTheHighestNumberAndReplacesNothing)
{
    Scratch scratch;
    const Path first = Path(scratch.write("door-x.mp4", "other")).replace_filename("door.mp4");
    EXPECT_EQ(app::claimNewFile(first), first);
    EXPECT_EQ(app::claimNewFile(first).filename(), "door-0002.mp4");
    scratch.write("door-0041.mp4", "kept");
    EXPECT_EQ(app::claimNewFile(first).filename(), "door-0042.mp4");
    EXPECT_EQ(app::claimNewFile("/dev/null"), "/dev/null");
}

} // namespace

} // namespace nnpipe::test
