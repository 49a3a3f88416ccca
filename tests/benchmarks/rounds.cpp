/* Times the kernels beside their peers, on one thread: kernel_benchmark [PART OF A TITLE] */

#include "rounds.h"

#include <cmath>
#include <ctime>

#include <nlohmann/json.hpp>
#include <opencv2/core.hpp>

#include "support/test_image.h"

namespace nnpipe::test {

namespace {

constexpr int kRounds = 15;
constexpr size_t kRingBytes = size_t{128} << 20;
constexpr size_t kLine = 64;

const char *wanted = "";

double cpuMilliseconds()
{
    timespec now = {};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

/* The planes follow each other with no padding. Returns the image, and where it ends. */
std::pair<Image, size_t> layOut(const Format &format, Size size, uint8_t *bytes)
{
    Image image{size, format.model, {.fullRange = format.model != ColorModel::Yuv}};
    size_t start = 0;
    size_t end = 0;
    for (size_t i = 0; i < format.places.size(); i++) {
        const Format::Place &place = format.places[i];
        Component &component = image.components[i];
        component = {nullptr, 0, place.step, i ? format.shiftX : 0, i ? format.shiftY : 0};
        const Rect samples = component.samplesOf(Rect::of(size));
        component.stride = static_cast<ptrdiff_t>(samples.width) * place.step;
        if (i == 0 || place.plane != format.places[i - 1].plane)
            start = std::exchange(end, end + component.stride * samples.height);
        component.data = bytes ? bytes + start + place.offset : nullptr;
    }
    return {image, end};
}

std::vector<uint8_t> smoothPicture(const Format &format, Size size)
{
    std::vector<uint8_t> bytes(layOut(format, size, nullptr).second);
    const Image image = layOut(format, size, bytes.data()).first;
    for (int i = 0; i < image.colorComponents(); i++) {
        const Rect samples = image.components[i].samplesOf(Rect::of(size));
        for (int y = 0; y < samples.height; y++) {
            for (int x = 0; x < samples.width; x++)
                *image.components[i].at(x, y) = static_cast<uint8_t>(
                    128 + (i ? 30 : 70) * std::sin(x / (60.0 + 9 * i) + y / (45.0 - 7 * i)));
        }
    }
    return bytes;
}

} // namespace

Ring::Ring(const std::vector<uint8_t> &item)
    : stride_((item.size() / kLine + 1) * kLine), count_(kRingBytes / stride_),
      bytes_(kRingBytes + kLine), start_(kLine - reinterpret_cast<uintptr_t>(bytes_.data()) % kLine)
{
    for (size_t i = 0; i < count_; i++)
        std::ranges::copy(item, at(i));
}

FrameRing::FrameRing(std::string format, Size size)
    : Ring(smoothPicture(formatNamed(format), size)), format_(std::move(format)), size_(size)
{
}

Image FrameRing::imageIn(uint8_t *bytes) const
{
    return layOut(formatNamed(format_), size_, bytes).first;
}

bool isWanted(const std::string &title)
{
    return title.find(wanted) != std::string::npos;
}

void race(const std::string &title, size_t items, const std::vector<Contender> &contenders)
{
    nlohmann::ordered_json line = {{"case", title}};
    for (int round = 0; round <= kRounds; round++) {
        for (const Contender &contender : contenders) {
            const double began = cpuMilliseconds();
            for (size_t item = 0; item < items; item++)
                contender.run(item);
            const double each = (cpuMilliseconds() - began) / static_cast<double>(items);
            /* The first round fills the contenders' own caches. */
            if (round > 0)
                line["times"][contender.name].push_back(each);
            if (contender.error >= 0)
                line["errors"][contender.name] = contender.error;
        }
    }
    std::printf("%s\n", line.dump().c_str());
    std::fflush(stdout);
}

void touch(const uint8_t *bytes, size_t count)
{
    const volatile uint8_t *read = bytes;
    for (size_t i = 0; i < count; i += kLine)
        static_cast<void>(read[i]);
}

} // namespace nnpipe::test

int main(int argc, char **argv)
{
    try {
        nnpipe::test::wanted = argc > 1 ? argv[1] : "";
        cv::setNumThreads(0);
        nnpipe::test::racePreprocessing();
        nnpipe::test::raceDecoding();
        nnpipe::test::raceDrawing();
        return 0;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
