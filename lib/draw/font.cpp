#include "draw/font.h"

#include <algorithm>
#include <cstring>

#include <glib.h>
#include <opencv2/imgproc.hpp>

#include "base/handle.h"

namespace nnpipe {

namespace {

class BuiltinFont final : public Font
{
public:
    bool canShow(const std::string &text) const override
    {
        const Handle<char, g_free> ascii(g_str_to_ascii(text.c_str(), "C"));
        return text.find('?') != std::string::npos || !std::strchr(ascii.get(), '?');
    }

    AlphaMask render(const std::string &text, int size) override
    {
        const Handle<char, g_free> ascii(g_str_to_ascii(text.c_str(), "C"));

        /* Strokes are whole pixels wide, so they are drawn large and then averaged down. */
        constexpr int kZoom = 4;
        constexpr int kFace = cv::FONT_HERSHEY_SIMPLEX;
        const int em = size * kZoom;
        const int thickness = std::max(1, em / 9);
        const double scale = cv::getFontScaleFromHeight(kFace, em * 3 / 4, thickness);
        const int width = cv::getTextSize(ascii.get(), kFace, scale, thickness, nullptr).width;

        AlphaMask alphaMask{{width / kZoom + 1, size * 6 / 5}};
        cv::Mat large =
            cv::Mat::zeros(alphaMask.size.height * kZoom, alphaMask.size.width * kZoom, CV_8U);
        cv::putText(large, ascii.get(), {0, em * 9 / 10}, kFace, scale, 255, thickness);

        /* Not cv::resize, which may start OpenCV's thread pool in the host. */
        for (int y = 0; y < alphaMask.size.height; y++) {
            for (int x = 0; x < alphaMask.size.width; x++) {
                int sum = 0;
                for (int i = 0; i < kZoom * kZoom; i++)
                    sum += large.at<uint8_t>(y * kZoom + i / kZoom, x * kZoom + i % kZoom);
                alphaMask.coverage.push_back(static_cast<uint8_t>(sum / (kZoom * kZoom)));
            }
        }
        return alphaMask;
    }
};

} // namespace

#ifndef NNPIPE_HAVE_PANGO
std::unique_ptr<Font> openSystemFont()
{
    return nullptr;
}
#endif

std::unique_ptr<Font> openBuiltinFont()
{
    return std::make_unique<BuiltinFont>();
}

std::unique_ptr<Font> openBestFont()
{
    auto font = openSystemFont();
    return font ? std::move(font) : openBuiltinFont();
}

std::shared_ptr<const AlphaMask> TextCache::get(const std::string &text, int size, int widest)
{
    auto alphaMask = get(text, size);
    long characters = g_utf8_strlen(text.c_str(), -1);
    while (alphaMask->size.width > widest && characters > 1) {
        characters =
            std::clamp(characters * widest / alphaMask->size.width - 1, 1L, characters - 1);
        alphaMask =
            get(std::string(text.c_str(), static_cast<const char *>(
                                              g_utf8_offset_to_pointer(text.c_str(), characters))) +
                    "…",
                size);
    }
    return alphaMask;
}

std::shared_ptr<const AlphaMask> TextCache::get(const std::string &text, int size)
{
    /* Room for 100 scores and several hundred labels. Starting again is rare and cheap. */
    constexpr size_t kMostAlphaMasks = 512;

    std::pair key(size, text);
    if (const auto known = alphaMasks_.find(key); known != alphaMasks_.end())
        return known->second;
    if (alphaMasks_.size() >= kMostAlphaMasks)
        alphaMasks_.clear();
    return alphaMasks_[std::move(key)] =
               std::make_shared<const AlphaMask>(font_->render(text, size));
}

} // namespace nnpipe
