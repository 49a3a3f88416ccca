#pragma once

#include <chrono>
#include <optional>

#include "eval/offline_runner.h"

namespace nnpipe {

/* Median milliseconds on the clock, for one frame at a time. */
struct StepTimes {
    double preprocess = 0;
    double inference = 0;
    /* Absent if no decoder knows the outputs. */
    std::optional<double> decode;
    size_t runs = 0;
};

/* An NV12 frame with a smooth pattern, as a camera would deliver it. */
class CameraFrame
{
public:
    explicit CameraFrame(Size size);

    Image image();

private:
    Size size_;
    std::vector<uint8_t> bytes_;
};

/* Runs the stages in turn for about this long, and at least once. */
StepTimes timeSteps(const OfflineRunner &runner, const Image &frame,
                    std::chrono::duration<double> duration);

} // namespace nnpipe
