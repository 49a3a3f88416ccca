#pragma once

#include <atomic>

#include "base/error.h"
#include "gst/common/cached_copy.h"
#include "gst/common/memory_caps.h"
#include "gst/gl/gl_module.h"
#include "preproc/frame_source.h"
#include "preproc/settings.h"

namespace nnpipe {

/*
 * Chooses how nnpreproc gets at the pixels of each frame: in place, through a cached copy, or on
 * the GPU. All but addStats() belongs to the streaming thread.
 */
class FrameReader
{
public:
    /* One frame, which is read only if it is asked for. The buffer is writable. */
    class Source final : public FrameSource
    {
    public:
        Source(FrameReader &reader, GstBuffer *buffer, const Setting<PreprocessorKind> &wanted)
            : reader_(reader), buffer_(buffer), wanted_(wanted)
        {
        }

        Image image(std::span<const Rect> parts) override;
        std::optional<InputMapping> preprocessOnDevice(const InputSpec &spec, const Rect &region,
                                                       TensorMemory &tensor,
                                                       const DisplayGeometry &display) override;

    private:
        FrameReader &reader_;
        GstBuffer *const buffer_;
        const Setting<PreprocessorKind> &wanted_;
        std::optional<VideoFrame> mapped_;
        std::unique_ptr<GlFrame> textures_;
    };

    /* `inform` hears why frames in GL memory are read by the CPU. */
    explicit FrameReader(MessageCallback inform) : inform_(std::move(inform)) {}

    bool setCaps(GstCaps *caps);
    const GstVideoInfo &info() const { return info_; }
    void stop();
    void addStats(GstStructure *stats) const;

private:
    const MessageCallback inform_;
    CapsPtr caps_;
    GstVideoInfo info_ = {};
    MemoryPool pool_;
    std::unique_ptr<GlPreprocessor> gl_;
    /* Until the caps change. */
    bool leftToCpu_ = false;

    /* Of the last frame that was read. */
    std::atomic<const char *> memory_ = "system";
    std::atomic<bool> usedGl_ = false;
    std::atomic<bool> copied_ = false;
};

} // namespace nnpipe
