#pragma once

#include <span>
#include <vector>

namespace nnpipe {

/* Of two vectors of length 1. It is 0 if their sizes differ. */
float cosineOf(std::span<const float> a, std::span<const float> b);

/*
 * What all the vectors of a scene have in common, such as the light and the blur of small crops.
 * That is most of each vector, and would hide what tells the objects apart.
 */
class SceneMean
{
public:
    /* `objects` is how many are in view. */
    void add(std::span<const float> vector, size_t objects);
    /* The cosine without the common part, brought back to the scale of a plain one. */
    float similarityOf(std::span<const float> a, std::span<const float> b) const;

private:
    std::vector<float> mean_;
    float samples_ = 0;
    size_t mostObjects_ = 0;
};

/* What one object has looked like. */
class Appearance
{
public:
    void add(const std::vector<float> &vector);
    size_t size() const { return examples_.size(); }
    /* It is at most 1. There has to be an example. */
    float similarityTo(std::span<const float> vector, const SceneMean &scene) const;

private:
    std::vector<std::vector<float>> examples_;
    /* A running mean. */
    std::vector<float> mean_;
    float samples_ = 0;
};

/*
 * Learns how similar this model's vectors are for one object and for two, in this scene. So no
 * threshold has to suit every model, and vectors that tell nothing apart change nothing.
 */
class SimilarityModel
{
public:
    void learn(float similarity, bool sameObject);
    /* The logarithm of the odds that it is one object, which is bounded. */
    double logLikelihoodRatio(float similarity) const;

private:
    struct Distribution {
        double mean;
        double variance = 0.003;
        /* The first guess counts as a few samples. */
        double samples = 3;
    };

    Distribution same_ = {0.85};
    Distribution different_ = {0.65};
};

} // namespace nnpipe
