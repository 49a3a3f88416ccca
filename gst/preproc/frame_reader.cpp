#include "gst/preproc/frame_reader.h"

#include <gst/allocators/gstdmabuf.h>

#include "gst/elements.h"

namespace nnpipe {

namespace {

bool isInGlMemory(GstBuffer *frame, const GstCaps *caps)
{
    return memoryOf(caps) == MemoryKind::Gl && gst_buffer_n_memory(frame) > 0;
}

const char *nameOfMemory(GstBuffer *frame, const GstCaps *caps)
{
    if (isInGlMemory(frame, caps))
        return "gl";
    if (!CachedCopy::isNeededFor(frame))
        return "system";
    return gst_is_dmabuf_memory(gst_buffer_peek_memory(frame, 0)) ? "dma-buf" : "device";
}

} // namespace

Image FrameReader::Source::image(std::span<const Rect> parts)
{
    const GstVideoInfo &info = reader_.info_;
    /* They hold the frame, which can then get no meta. */
    textures_.reset();
    CachedCopy *copy =
        CachedCopy::isNeededFor(buffer_) ? &CachedCopy::of(info, buffer_, reader_.pool_) : nullptr;
    /* The range of 16-bit grey follows the whole picture. */
    if (copy && GST_VIDEO_INFO_IS_GRAY(&info) && GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8)
        copy->fetchAll();
    else if (copy)
        copy->fetch(parts);
    if (!mapped_)
        mapped_.emplace(info, copy ? copy->buffer() : buffer_,
                        copy ? GST_MAP_READWRITE : GST_MAP_READ);

    reader_.memory_ = nameOfMemory(buffer_, reader_.caps_.get());
    reader_.usedGl_ = false;
    reader_.copied_ = copy || isInGlMemory(buffer_, reader_.caps_.get());
    return mapped_->image();
}

std::optional<InputMapping> FrameReader::Source::preprocessOnDevice(const InputSpec &spec,
                                                                    const Rect &region,
                                                                    TensorMemory &tensor,
                                                                    const DisplayGeometry &display)
{
    GstCaps *caps = reader_.caps_.get();
    if (wanted_ ? *wanted_ != PreprocessorKind::Gl
                : reader_.leftToCpu_ || !isInGlMemory(buffer_, caps))
        return std::nullopt;
    try {
        if (!reader_.gl_)
            reader_.gl_ = GlModule::load(installation()).makePreprocessor();
        if (!textures_)
            textures_ = reader_.gl_->import(caps, buffer_);
        const InputMapping mapping = reader_.gl_->run(*textures_, spec, region, tensor, display);
        reader_.memory_ = nameOfMemory(buffer_, caps);
        reader_.usedGl_ = true;
        reader_.copied_ = textures_->wasCopied() || mapped_;
        return mapping;
    } catch (const Error &error) {
        if (wanted_)
            throw Error(error.kind(), "{}: {} With preprocessor=cpu, no GL is needed.",
                        wanted_.origin(), error.what());
        reader_.inform_(fmt::format(
            "The frames are downloaded, and the CPU makes their tensors. {}", error.what()));
        reader_.leftToCpu_ = true;
        textures_.reset();
        return std::nullopt;
    }
}

bool FrameReader::setCaps(GstCaps *caps)
{
    caps_.reset(gst_caps_ref(caps));
    leftToCpu_ = false;
    return readVideoInfo(caps, info_);
}

void FrameReader::stop()
{
    gl_.reset();
    pool_ = {};
}

void FrameReader::addStats(GstStructure *stats) const
{
    gst_structure_set(stats, "memory", G_TYPE_STRING, memory_.load(), "preprocessor", G_TYPE_STRING,
                      usedGl_ ? "gl" : "cpu", "import-copied", G_TYPE_BOOLEAN,
                      static_cast<gboolean>(copied_), nullptr);
}

} // namespace nnpipe
