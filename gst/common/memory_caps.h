#pragma once

#include "gst/common/handles.h"
#include "gst/common/video_frame.h"

/* A name with no modifier after it stands for a linear layout, the only one that a CPU can read. */
#define NNPIPE_DRM_FORMATS                                                                         \
    "NV12, NV21, YU12, YV12, YUYV, UYVY, YVYU, YU16, NV16, NV61, YU24, NV24, XR24, XB24, BX24, "   \
    "RX24, AR24, AB24, BA24, RA24, BG24, RG24"
/* Those of ours that GStreamer's GL library has. */
#define NNPIPE_GL_FORMATS                                                                          \
    "RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, xRGB, xBGR, RGB, BGR, NV12, NV21, I420, YV12, YUY2, "     \
    "UYVY, Y42B, NV16, NV61, Y444, GRAY8"

#define NNPIPE_DRM_CAPS(formats)                                                                   \
    GST_VIDEO_CAPS_MAKE_WITH_FEATURES("memory:DMABuf", "DMA_DRM")                                  \
    ", drm-format = (string) { " formats " }"
#define NNPIPE_GL_CAPS                                                                             \
    GST_VIDEO_CAPS_MAKE_WITH_FEATURES("memory:GLMemory", "{ " NNPIPE_GL_FORMATS " }")              \
    ", texture-target = (string) 2D"
#define NNPIPE_DMA_BUF_CAPS(formats)                                                               \
    GST_VIDEO_CAPS_MAKE_WITH_FEATURES("memory:DMABuf", "{ " formats " }")

/* What can be read, and what can also be drawn on and so leaves in the same memory. */
#define NNPIPE_ANY_INPUT_CAPS                                                                      \
    NNPIPE_INPUT_CAPS "; " NNPIPE_DRM_CAPS(NNPIPE_DRM_FORMATS ", P010") "; " NNPIPE_DMA_BUF_CAPS(  \
        NNPIPE_FORMATS ", P010_10LE") "; " NNPIPE_GL_CAPS
#define NNPIPE_DEVICE_OUTPUT_CAPS                                                                  \
    NNPIPE_DRM_CAPS(NNPIPE_DRM_FORMATS)                                                            \
    "; " NNPIPE_DMA_BUF_CAPS(NNPIPE_FORMATS) ";"                                                   \
                                             " " NNPIPE_GL_CAPS

/* Caps of raw video in system memory, in DMA-BUFs and in GL textures. */
namespace nnpipe {

enum class MemoryKind { System, DmaBuf, Gl };

/* Of the first structure. A DMA-BUF may also come under the caps of system memory. */
MemoryKind memoryOf(const GstCaps *caps);

/* Like gst_video_info_from_caps(), but it gives the pixels' real format for DMA_DRM. */
bool readVideoInfo(const GstCaps *caps, GstVideoInfo &info);

/* The same frames as they are after a copy to system memory. */
CapsPtr copiedToSystem(const GstCaps *caps);
/* Frames of any format in either kind of device memory, and otherwise like these. */
CapsPtr inDeviceMemory(const GstCaps *caps);
/* The structures that are for system memory, and the others. */
CapsPtr systemPartOf(const GstCaps *caps);
CapsPtr devicePartOf(const GstCaps *caps);

/*
 * The answer to a caps query from upstream, whose filter may be null. An element that can give
 * system memory is offered no other: before 1.24, its DMA-BUF caps may hide a tiled layout.
 */
CapsPtr offerUpstream(GstCaps *possible, GstCaps *filter);

} // namespace nnpipe
