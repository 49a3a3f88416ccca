#include "peers.h"

#include <libyuv.h>
#include <opencv2/dnn.hpp>
#include <opencv2/imgproc.hpp>

namespace nnpipe::test {

namespace {

bool isNv12(const Image &frame)
{
    return frame.components[0].step == 1;
}

uint8_t *bytesOf(const Image &frame)
{
    return frame.components[0].data;
}

/* The picture's rows in one plane of a float tensor. Every case fills the tensor's width. */
float *planeOf(TensorMemory &tensor, const InputSpec &spec, const Rect &picture, int channel)
{
    return reinterpret_cast<float *>(tensor.data()) +
           static_cast<size_t>(channel * spec.size.height + picture.y) * spec.size.width;
}

void convertWhole(const Image &frame, cv::Mat &rgb)
{
    const auto [width, height] = frame.size;
    if (isNv12(frame))
        cv::cvtColor(cv::Mat(height * 3 / 2, width, CV_8UC1, bytesOf(frame)), rgb,
                     cv::COLOR_YUV2RGB_NV12);
    else
        cv::cvtColor(cv::Mat(height, width, CV_8UC2, bytesOf(frame)), rgb, cv::COLOR_YUV2RGB_YUY2);
}

cv::Mat planeOf(const Image &frame, size_t component, int channels)
{
    const Component &plane = frame.components[component];
    const Rect samples = plane.samplesOf(Rect::of(frame.size));
    uint8_t *first = plane.data;
    for (const Component &other : frame.components)
        first = other.data && other.data < first && other.data > plane.data - channels ? other.data
                                                                                       : first;
    return {samples.height, samples.width, CV_8UC(channels), first,
            static_cast<size_t>(plane.stride)};
}

void scaleYuv(const Image &frame, cv::Size size, cv::Mat &small, cv::Mat &rgb)
{
    if (!isNv12(frame)) {
        /* Whole Y, U, Y, V groups are scaled, which is fast and only roughly bilinear. */
        cv::resize(planeOf(frame, 1, 4), small, {size.width / 2, size.height});
        const bool lumaFirst = frame.components[0].data < frame.components[1].data;
        cv::cvtColor(small.reshape(2), rgb,
                     lumaFirst ? cv::COLOR_YUV2RGB_YUY2 : cv::COLOR_YUV2RGB_UYVY);
        return;
    }
    small.create(size.height * 3 / 2, size.width, CV_8U);
    cv::resize(planeOf(frame, 0, 1), small.rowRange(0, size.height), size);
    const int step = frame.components[1].step;
    for (int i = 0; i < 2 / step; i++)
        cv::resize(planeOf(frame, 1 + i, step),
                   cv::Mat(size / 2, CV_8UC(step), small.ptr(size.height) + i * size.area() / 4),
                   size / 2);
    cv::cvtColor(small, rgb, step == 2 ? cv::COLOR_YUV2RGB_NV12 : cv::COLOR_YUV2RGB_I420);
}

void scaleRgb(const Image &frame, cv::Size size, cv::Mat &small, cv::Mat &rgb)
{
    const int channels = frame.components[0].step;
    cv::resize(planeOf(frame, 0, channels), channels == 3 ? rgb : small, size);
    if (channels != 3)
        cv::cvtColor(small, rgb, channels == 1 ? cv::COLOR_GRAY2RGB : cv::COLOR_BGRA2RGB);
}

} // namespace

/* cvtColor, resize and blobFromImage, as nearly every example has it. */
Route openCvUsual(const InputSpec &spec, const Rect &picture)
{
    cv::Mat boxed(spec.size.height, spec.size.width, CV_8UC3, cv::Scalar::all(spec.pad));
    return [=, rgb = cv::Mat()](const Image &frame, TensorMemory &tensor) mutable {
        convertWhole(frame, rgb);
        const cv::Rect area(picture.x, picture.y, picture.width, picture.height);
        if (spec.type == DataType::UInt8) {
            cv::resize(rgb, cv::Mat(area.size(), CV_8UC3, tensor.data()), area.size());
            return;
        }
        cv::resize(rgb, boxed(area), area.size());
        cv::Mat blob({1, 3, spec.size.height, spec.size.width}, CV_32F, tensor.data());
        cv::dnn::blobFromImage(boxed, blob, spec.scale[0]);
    };
}

/* Scales the planes first, so that only the small picture's colour is converted. */
Route openCvTuned(const InputSpec &spec, const Rect &picture)
{
    return [=, small = cv::Mat(), rgb = cv::Mat(),
            planes = std::vector<cv::Mat>()](const Image &frame, TensorMemory &tensor) mutable {
        const cv::Size size(picture.width, picture.height);
        if (spec.type == DataType::UInt8)
            rgb = cv::Mat(size, CV_8UC3, tensor.data());
        if (frame.model == ColorModel::Yuv)
            scaleYuv(frame, size, small, rgb);
        else
            scaleRgb(frame, size, small, rgb);
        if (spec.type == DataType::UInt8)
            return;

        cv::split(rgb, planes);
        for (int channel = 0; channel < 3; channel++)
            planes[channel].convertTo(
                cv::Mat(size, CV_32F, planeOf(tensor, spec, picture, channel)), CV_32F,
                spec.scale[0]);
    };
}

Route libyuvRoute(const InputSpec &spec, const Rect &picture)
{
    const int w = picture.width;
    const int h = picture.height;
    const size_t pixels = static_cast<size_t>(w) * h;
    return
        [=, unpacked = std::vector<uint8_t>(), small = std::vector<uint8_t>(pixels * 3),
         rgb = std::vector<uint8_t>(pixels * 3)](const Image &frame, TensorMemory &tensor) mutable {
            const auto [width, height] = frame.size;
            const size_t lumaBytes = static_cast<size_t>(width) * height;
            const uint8_t *nv12 = bytesOf(frame);
            if (!isNv12(frame)) {
                unpacked.resize(lumaBytes * 3 / 2);
                libyuv::YUY2ToNV12(bytesOf(frame), width * 2, unpacked.data(), width,
                                   &unpacked[lumaBytes], width, width, height);
                nv12 = unpacked.data();
            }
            libyuv::NV12Scale(nv12, width, nv12 + lumaBytes, width, width, height, small.data(), w,
                              &small[pixels], w, w, h, libyuv::kFilterBilinear);
            const bool bytes = spec.type == DataType::UInt8;
            libyuv::NV12ToRAW(small.data(), w, &small[pixels], w,
                              bytes ? tensor.data() : rgb.data(), w * 3, w, h);
            if (bytes)
                return;

            libyuv::SplitRGBPlane(rgb.data(), w * 3, small.data(), w, &small[pixels], w,
                                  &small[2 * pixels], w, w, h);
            /* libyuv's ByteToFloat has vector code only for NEON, so OpenCV's is the fair one. */
            for (int channel = 0; channel < 3; channel++)
                cv::Mat(h, w, CV_8U, &small[channel * pixels])
                    .convertTo(cv::Mat(h, w, CV_32F, planeOf(tensor, spec, picture, channel)),
                               CV_32F, spec.scale[0]);
        };
}

} // namespace nnpipe::test
