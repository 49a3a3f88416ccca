#include "track/appearance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nnpipe {

namespace {

void moveTowards(std::vector<float> &mean, std::span<const float> vector, float step)
{
    mean.resize(vector.size());
    for (size_t i = 0; i < vector.size(); i++)
        mean[i] += step * (vector[i] - mean[i]);
}

} // namespace

float cosineOf(std::span<const float> a, std::span<const float> b)
{
    /* Unlike inner_product(), this may add in any order, and so with vector instructions. */
    return a.size() == b.size() ? std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F) : 0;
}

void SceneMean::add(std::span<const float> vector, size_t objects)
{
    constexpr float kSceneSamples = 1000;
    samples_ = std::min(samples_ + 1, kSceneSamples);
    mostObjects_ = std::max(mostObjects_, objects);
    moveTowards(mean_, vector, 1 / samples_);
}

float SceneMean::similarityOf(std::span<const float> a, std::span<const float> b) const
{
    /* The mean of a few objects is largely their own look, so only a share of it is taken off. */
    constexpr float kDoubtfulObjects = 1;
    const auto objects = static_cast<float>(mostObjects_);
    const float share = objects / (objects + kDoubtfulObjects);
    const float ofMean = cosineOf(mean_, mean_);
    const float ofA = cosineOf(a, mean_);
    const float ofB = cosineOf(b, mean_);
    const auto centred = [&](float product, float first, float second) {
        return product - share * (first + second - share * ofMean);
    };
    const float lengths =
        std::sqrt(centred(cosineOf(a, a), ofA, ofA) * centred(cosineOf(b, b), ofB, ofB));
    const float cosine = lengths > 0 ? centred(cosineOf(a, b), ofA, ofB) / lengths : 0;
    /* Two objects that make up the mean are opposites, which says nothing about a third. */
    return 1 - (1 - std::max(cosine, 0.0F)) * centred(1, ofMean, ofMean);
}

void Appearance::add(const std::vector<float> &vector)
{
    constexpr size_t kMostExamples = 24;
    constexpr float kObjectSamples = 40;
    samples_ = std::min(samples_ + 1, kObjectSamples);
    moveTowards(mean_, vector, 1 / samples_);
    /* It replaces the one that is most like it, so that the examples stay varied. */
    if (examples_.size() == kMostExamples)
        *std::ranges::max_element(examples_, {}, [&](const std::vector<float> &example) {
            return cosineOf(example, vector);
        }) = vector;
    else
        examples_.push_back(vector);
}

float Appearance::similarityTo(std::span<const float> vector, const SceneMean &scene) const
{
    constexpr float kShareOfBest = 0.55F;
    float best = -1;
    for (const std::vector<float> &example : examples_)
        best = std::max(best, scene.similarityOf(example, vector));
    return std::lerp(scene.similarityOf(mean_, vector), best, kShareOfBest);
}

void SimilarityModel::learn(float similarity, bool sameObject)
{
    /* Beyond so many it forgets, and so follows the light of the day. */
    constexpr double kMostSamples = 500;
    Distribution &own = sameObject ? same_ : different_;
    own.samples = std::min(own.samples + 1, kMostSamples);
    const double step = similarity - own.mean;
    own.mean += step / own.samples;
    own.variance += (step * (similarity - own.mean) - own.variance) / own.samples;
}

double SimilarityModel::logLikelihoodRatio(float similarity) const
{
    constexpr double kMostEvidence = 12;
    /* An object looks less like itself after it has been hidden than from moment to moment. */
    constexpr double kDeviationsOfHidden = 3;
    constexpr double kLeastVariance = 0.001;
    const double gap = std::max(0.0, same_.mean - different_.mean);
    const double variance = std::max((same_.variance + different_.variance) / 2, kLeastVariance);
    const double boundary =
        std::clamp(gap - kDeviationsOfHidden * std::sqrt(variance), gap / 4, gap / 2);
    return std::clamp(gap / variance * (similarity - different_.mean - boundary), -kMostEvidence,
                      kMostEvidence);
}

} // namespace nnpipe
