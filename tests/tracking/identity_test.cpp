#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "track/appearance_sampler.h"
#include "track/identity_tracker.h"

namespace nnpipe {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr Size kFrame = {1000, 500};
constexpr auto kFrameTime = 100ms;

Box standingAt(float x)
{
    return {x, 200, x + 40, 300};
}

/* Motion tracks, each of which is on some person. A vector shows who that was when it was taken. */
class Identities : public testing::TestWithParam<std::pair<int, int>>
{
protected:
    struct Walker {
        uint64_t key;
        int person;
        float x;
    };

    /* Returns the ids of the last frame. */
    std::vector<uint64_t> play(int frames, const std::vector<Walker> &walkers)
    {
        const auto [every, delay] = GetParam();
        std::vector<uint64_t> ids;
        for (int i = 0; i < frames; i++, frame_++) {
            std::vector<IdentityTracker::Sighting> sightings;
            for (const Walker &walker : walkers) {
                std::map<int, std::vector<float>> &taken = vectors_[walker.key];
                if (frame_ % every == 0)
                    taken[frame_] = vectorOf(walker.person);
                IdentityTracker::Sighting &one =
                    sightings.emplace_back(walker.key, true, standingAt(walker.x));
                if (auto arrived = taken.upper_bound(frame_ - delay); arrived != taken.begin()) {
                    --arrived;
                    one.vector = arrived->second;
                    one.serial = arrived->first + 1;
                    one.vectorTime = arrived->first * kFrameTime;
                }
            }
            ids = tracker_.update(sightings, frame_ * kFrameTime, kFrame, {30s, 2s, 2s});
        }
        return ids;
    }

private:
    /* Two of one person have a cosine of about 0.85, and those of two people about 0.5. */
    std::vector<float> vectorOf(int person)
    {
        std::vector<float> vector(64);
        for (float &value : vector)
            value = std::normal_distribution<float>(0, 0.05F)(random_);
        vector[0] += 0.7F;
        vector.at(1 + person) += 0.6F;
        const float length = std::sqrt(cosineOf(vector, vector));
        for (float &value : vector)
            value /= length;
        return vector;
    }

    IdentityTracker tracker_;
    std::mt19937 random_{1};
    std::map<uint64_t, std::map<int, std::vector<float>>> vectors_;
    int frame_ = 0;
};

TEST_P(Identities, TracksThatChangedOverAtAMeetingGetTheirIdsBack)
{
    play(50, {{1, 0, 300}, {2, 1, 400}});
    play(5, {{1, 0, 340}, {2, 1, 360}});
    EXPECT_THAT(play(25, {{1, 1, 300}, {2, 0, 400}}), ElementsAre(2, 1));
}

TEST_P(Identities, TracksThatHaveOnlyMetKeepTheirIds)
{
    play(50, {{1, 0, 300}, {2, 1, 400}});
    play(5, {{1, 0, 340}, {2, 1, 360}});
    for (int i = 0; i < 25; i++)
        ASSERT_THAT(play(1, {{1, 0, 300}, {2, 1, 400}}), ElementsAre(1, 2));
}

TEST_P(Identities, ALostObjectIsFoundAgainAndAStrangerIsNotTakenForIt)
{
    play(50, {{1, 0, 300}, {2, 1, 700}});
    play(100, {{2, 1, 700}});
    EXPECT_THAT(play(20, {{2, 1, 700}, {3, 2, 300}}), ElementsAre(2, 3));
    EXPECT_THAT(play(20, {{2, 1, 700}, {3, 2, 300}, {4, 0, 450}}), ElementsAre(2, 3, 1));
}

TEST_P(Identities, OneWhoWasLostTooLongAgoOrLeftTheFrameIsNew)
{
    play(50, {{1, 0, 300}, {2, 1, 0}});
    play(50, {});
    EXPECT_THAT(play(20, {{3, 1, 0}}), ElementsAre(3));
    play(300, {});
    EXPECT_THAT(play(20, {{4, 0, 300}}), ElementsAre(4));
}

TEST_P(Identities, ObjectsThatLookAlikeKeepTheIdsOfTheirMotion)
{
    play(100, {{1, 0, 300}, {2, 0, 400}});
    for (int i = 0; i < 100; i++)
        ASSERT_THAT(play(1, {{1, 0, 340}, {2, 0, 360}}), ElementsAre(1, 2));
}

/* A vector is taken every so many frames, and comes so many frames late. */
INSTANTIATE_TEST_SUITE_P(Vectors, Identities,
                         testing::Values(std::pair(1, 0), std::pair(5, 0), std::pair(3, 4)));

TEST(AppearanceSampler, ANewTrackIsEmbeddedAtOnceAndALoneOneSeldom)
{
    AppearanceSampler sampler;
    std::vector<int> sampled;
    for (int frame = 0; frame < 100; frame++) {
        std::array<AppearanceSampler::Subject, 1> subjects = {{{1, standingAt(300)}}};
        sampler.choose(subjects, frame * kFrameTime, kFrame);
        if (!subjects[0].due)
            continue;
        sampler.take(1, frame * kFrameTime);
        sampled.push_back(frame);
    }
    EXPECT_THAT(sampled, testing::IsSupersetOf({0, 1}));
    EXPECT_THAT(sampled, testing::SizeIs(testing::AllOf(testing::Gt(10), testing::Lt(35))));
}

} // namespace
} // namespace nnpipe
