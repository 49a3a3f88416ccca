#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/image.h"

namespace nnpipe::test {

struct Contender {
    std::string name;
    /* Works on the ring's item with this index. */
    std::function<void(size_t)> run;
    /* In levels of 255, where that applies. */
    double error = -1;
};

/* Copies of some bytes that take turns in 128 MB, so that each is cold in the cache, as a camera's
 * frame is. */
class Ring
{
public:
    explicit Ring(const std::vector<uint8_t> &item);

    size_t count() const { return count_; }
    uint8_t *at(size_t index) { return &bytes_[start_ + index * stride_]; }

private:
    size_t stride_;
    size_t count_;
    std::vector<uint8_t> bytes_;
    size_t start_;
};

/* A smooth picture, on which every bilinear route should nearly agree. */
class FrameRing : public Ring
{
public:
    FrameRing(std::string format, Size size);

    Image image(size_t index) { return imageIn(at(index)); }
    Image imageIn(uint8_t *bytes) const;

private:
    std::string format_;
    Size size_;
};

/* Whether the command line asks for a case. */
bool isWanted(const std::string &title);

/* Times each on every item in interleaved rounds, and prints CPU milliseconds for an item as a line
 * of JSON. */
void race(const std::string &title, size_t items, const std::vector<Contender> &contenders);

/* The least that reading takes: one load from each cache line. */
void touch(const uint8_t *bytes, size_t count);

void racePreprocessing();
void raceDecoding();
void raceDrawing();

} // namespace nnpipe::test
