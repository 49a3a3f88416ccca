#pragma once

#include "app/pipeline.h"
#include "app/plan.h"
#include "draw/signage.h"
#include "frame_converter.h"

namespace nnpipe::app {

/* What there is to show of one flow. */
struct TileView {
    /* Its buffer is null before the first. */
    Frame frame;
    /* Why the video is not current, or empty. */
    std::string notice;
};

/* Makes an output's frames of its tiles. They all have one format, since a video's cannot change.
 */
class Screen
{
public:
    Screen(const SinkPlan &plan, std::string title) : plan_(plan), title_(std::move(title)) {}
    ~Screen() { forgetFormat(); }

    /* For a flow that fills the output. A frame that needs nothing done is passed on as it is. */
    Frame pass(Frame frame, const std::vector<Gauge> &gauges);
    Frame compose(const std::vector<TileView> &tiles, const std::vector<Gauge> &gauges);

    /* The first frame that is passed settles the format, unless this has. */
    void setFormat(Size size, Rate rate);
    bool hasFormat() const { return info_.finfo != nullptr; }
    void forgetFormat();

private:
    struct Copier {
        GstVideoInfo from = {};
        std::optional<PixelConverter> converter;
    };

    BufferPtr acquire();
    void copy(const Frame &tile, size_t index, const GstVideoFrame &whole);
    Rect placeOf(size_t tile) const;
    void decorate(Canvas &canvas, const std::vector<Gauge> &gauges);
    Signage &signage();

    const SinkPlan &plan_;
    const std::string title_;
    GstVideoInfo info_ = {};
    ObjectPtr<GstBufferPool> pool_;
    std::vector<Copier> copiers_ = std::vector<Copier>(plan_.tiles.size());
    /* Made on first use, since loading fonts takes time. */
    std::unique_ptr<Signage> signage_;
};

} // namespace nnpipe::app
