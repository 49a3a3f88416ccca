#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

/* The vector code of drawing. It works on bytes, and knows no format. */
namespace nnpipe::blend {

/* Alpha that hides what is beneath. */
constexpr int kOpaque = 1 << 14;

/* A multiple of every distance between samples. */
constexpr size_t kPeriod = 12;

/* What each byte of a row moves towards, and how far. It repeats, and has a vector to spare. */
struct Paint {
    std::array<int16_t, kPeriod + 16> values;
    std::array<int16_t, kPeriod + 16> alphas;
};

struct Rows {
    uint8_t *first;
    ptrdiff_t stride;
    int count;
    /* Of each row. */
    size_t bytes;
};

/* The part of a plane between four cells of a map. Its colour and coverage are bilinear. */
struct Patch {
    Rows rows;
    /* How many bytes from the start of each row may be written back as they are. */
    size_t room;
    int step;
    /* Top left, top right, bottom left and bottom right, with 16 bits for each component. */
    std::array<uint64_t, 4> colors;
    std::array<uint8_t, 4> coverages;
    /* Out of 32767: that of the right corners for each byte, with 8 to spare, and of the lower ones
     * for each row. */
    const int16_t *across;
    const int16_t *down;
};

/* How coverage becomes alpha, and colours become bytes. It is the same for a whole plane. */
struct Ramp {
    /* Coverage is in 64ths of a level. What exceeds `start`, up to `length`, is shifted and
     * multiplied. */
    int16_t start;
    int16_t length;
    int shift;
    int16_t gain;
    /* -1 for the bytes that are painted, and 0 for the rest. */
    std::array<int16_t, 8> painted;
    /* The shuffle that gives each of those bytes its component of a colour. */
    std::array<uint8_t, 16> components;
};

struct Kernels {
    void (*tint)(const Rows &rows, const Paint &paint);
    /* `coverage` has a level from 0 to 255 for each byte, in place of the paint's alphas. */
    void (*blit)(const Rows &rows, const Paint &paint, const uint8_t *coverage,
                 size_t coverageStride);
    void (*shade)(const Patch &patch, const Ramp &ramp);
    const char *target;
};

const Kernels &best();

/* Of every compiled instruction set that this processor runs, best first. */
std::vector<Kernels> all();

} // namespace nnpipe::blend
