#include "eval/timing.h"

#include <algorithm>
#include <cmath>

#include "model/postprocessor.h"
#include "preproc/preprocessor.h"

namespace nnpipe {

namespace {

using Clock = std::chrono::steady_clock;

class Samples
{
public:
    template <typename Function>
    void time(Function &&function)
    {
        const Clock::time_point began = Clock::now();
        function();
        milliseconds_.push_back(
            std::chrono::duration<double, std::milli>(Clock::now() - began).count());
    }

    size_t count() const { return milliseconds_.size(); }

    /* The first run builds tables and touches new memory, so it counts only if it is alone. */
    double median()
    {
        const auto first = milliseconds_.begin() + (count() > 1);
        const auto middle = first + (milliseconds_.end() - first) / 2;
        std::nth_element(first, middle, milliseconds_.end());
        return *middle;
    }

private:
    std::vector<double> milliseconds_;
};

} // namespace

CameraFrame::CameraFrame(Size size)
    : size_{size.width + size.width % 2, size.height + size.height % 2},
      bytes_(static_cast<size_t>(size_.width) * size_.height * 3 / 2)
{
    for (size_t i = 0; i < bytes_.size(); i++) {
        const size_t line = i / size_.width;
        const double phase =
            static_cast<double>(i % size_.width) / 90 + static_cast<double>(line) / 70;
        bytes_[i] = static_cast<uint8_t>(128 + 40 * std::sin(phase));
    }
}

Image CameraFrame::image()
{
    const ptrdiff_t stride = size_.width;
    uint8_t *chroma = bytes_.data() + stride * size_.height;
    Image image{size_, ColorModel::Yuv};
    image.components = {
        {{bytes_.data(), stride}, {chroma, stride, 2, 1, 1}, {chroma + 1, stride, 2, 1, 1}}};
    return image;
}

StepTimes timeSteps(const OfflineRunner &runner, const Image &frame,
                    std::chrono::duration<double> duration)
{
    constexpr size_t kMostRuns = 1000;
    Preprocessor preprocessor(runner.plan().spec);
    Postprocessor postprocessor(runner.given().postprocess, {}, {});
    Samples preprocess;
    Samples inference;
    Samples decode;
    const Clock::time_point began = Clock::now();
    do {
        Inference run = runner.blankInference();
        preprocess.time([&] {
            run.mapping = preprocessor.run(frame, Rect::of(frame.size), *run.input.memory);
        });
        inference.time([&] { run = run.run(); });
        FrameResults results{frame.size};
        if (runner.plan().match)
            decode.time([&] { postprocessor.decode(run, results); });
    } while (Clock::now() - began < duration && inference.count() < kMostRuns);

    return {preprocess.median(), inference.median(),
            decode.count() > 0 ? std::optional(decode.median()) : std::nullopt, inference.count()};
}

} // namespace nnpipe
