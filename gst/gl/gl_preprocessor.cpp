/* The GL module: it finds a context and a frame's textures, and leaves the rest to TensorShader. */

#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>

#include "gst/common/memory_caps.h"
#include "gst/gl/gl_module.h"
#include "gst/gl/tensor_shader.h"

namespace nnpipe {

namespace {

/* GST_GL_PLATFORM and GST_GL_WINDOW choose the display, as for any GL element. */
ObjectPtr<GstGLContext> makeContext()
{
    const ObjectPtr<GstGLDisplay> display(gst_gl_display_new());
    gst_gl_display_filter_gl_api(display.get(),
                                 static_cast<GstGLAPI>(GST_GL_API_GLES2 | GST_GL_API_OPENGL3));
    /* A window system that cannot be reached gives a display with no handle. */
    const bool reached = gst_gl_display_get_handle(display.get()) != 0;
    ObjectPtr<GstGLContext> context(reached ? gst_gl_context_new(display.get()) : nullptr);
    GError *failure = nullptr;
    const bool created = context && gst_gl_context_create(context.get(), nullptr, &failure);
    const Handle<GError, g_error_free> error(failure);
    if (!created)
        throw Error(ErrorKind::Runtime,
                    "No GL context can be made ({}). With no desktop, set GST_GL_PLATFORM=egl and "
                    "GST_GL_WINDOW=egl-device.",
                    error     ? error->message
                    : reached ? "there is no driver"
                              : "the display cannot be opened");
    return context;
}

/* Null unless the plane is a texture. */
GstGLMemory *textureOf(GstBuffer *buffer, guint plane)
{
    GstMemory *memory =
        plane < gst_buffer_n_memory(buffer) ? gst_buffer_peek_memory(buffer, plane) : nullptr;
    return memory && gst_is_gl_memory(memory) ? reinterpret_cast<GstGLMemory *>(memory) : nullptr;
}

int texelBytesOf(GstGLFormat format)
{
    switch (format) {
    case GST_GL_LUMINANCE:
    case GST_GL_RED:
    case GST_GL_R8:
        return 1;
    case GST_GL_LUMINANCE_ALPHA:
    case GST_GL_RG:
    case GST_GL_RG8:
        return 2;
    case GST_GL_RGB:
    case GST_GL_RGB8:
        return 3;
    case GST_GL_RGBA:
    case GST_GL_RGBA8:
        return 4;
    default:
        throw Error(ErrorKind::Pipeline, "The shader cannot read a texture of the GL format {:#x}.",
                    static_cast<int>(format));
    }
}

class Textures final : public GlFrame
{
public:
    /* `uploaded` is null if the buffer came in GL memory. */
    Textures(const GstVideoInfo &info, GstBuffer *given, BufferPtr uploaded)
        : uploaded_(std::move(uploaded)), buffer_(uploaded_ ? uploaded_.get() : given)
    {
        for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); plane++) {
            GstGLMemory *texture = textureOf(buffer_, plane);
            if (!texture || gst_gl_memory_get_texture_target(texture) != GST_GL_TEXTURE_TARGET_2D)
                throw Error(ErrorKind::Pipeline, "A plane of the frame is no 2D texture.");
            texelBytes_.at(plane) = texelBytesOf(gst_gl_memory_get_texture_format(texture));
        }
        const auto flags = static_cast<GstMapFlags>(GST_MAP_READ | GST_MAP_GL |
                                                    GstMapFlags(GST_VIDEO_FRAME_MAP_FLAG_NO_REF));
        if (!gst_video_frame_map(&frame_, &info, buffer_, flags))
            throw Error(ErrorKind::Pipeline, "The frame's textures cannot be mapped.");
    }
    Textures(const Textures &) = delete;
    Textures &operator=(const Textures &) = delete;
    ~Textures() override { gst_video_frame_unmap(&frame_); }

    /* An imported DMA-BUF is an EGL image, and a copy is a pixel buffer. */
    bool wasCopied() const override
    {
        return uploaded_ && !gst_memory_is_type(gst_buffer_peek_memory(buffer_, 0), "GLMemoryEGL");
    }

    GstGLContext *context() const { return textureOf(buffer_, 0)->mem.context; }

    /* On the context's thread. The frame may still be being drawn in another context. */
    TextureImage await() const
    {
        if (GstGLSyncMeta *sync = gst_buffer_get_gl_sync_meta(buffer_))
            gst_gl_sync_meta_wait(sync, context());
        const GstVideoInfo &info = frame_.info;
        TextureImage image = {sizeOf(info), colorModelOf(info), colorimetryOf(info)};
        for (guint i = 0; i < image.components.size(); i++) {
            const guint own = image.model == ColorModel::Gray ? 0 : i;
            const guint plane = GST_VIDEO_INFO_COMP_PLANE(&info, own);
            image.components.at(i) = {*static_cast<const guint *>(frame_.data[plane]),
                                      static_cast<int>(GST_VIDEO_INFO_COMP_POFFSET(&info, own)),
                                      GST_VIDEO_INFO_COMP_PSTRIDE(&info, own),
                                      texelBytes_.at(plane),
                                      gst_gl_memory_get_texture_format(textureOf(buffer_, plane)) ==
                                          GST_GL_LUMINANCE_ALPHA,
                                      static_cast<int>(info.finfo->w_sub[own]),
                                      static_cast<int>(info.finfo->h_sub[own])};
        }
        return image;
    }

private:
    const BufferPtr uploaded_;
    GstBuffer *const buffer_;
    std::array<int, GST_VIDEO_MAX_PLANES> texelBytes_ = {};
    GstVideoFrame frame_ = {};
};

class ShaderPreprocessor final : public GlPreprocessor
{
public:
    std::unique_ptr<GlFrame> import(GstCaps *caps, GstBuffer *buffer) override
    {
        if (!caps_ || !gst_caps_is_equal(caps, caps_.get()))
            configure(caps);
        if (!upload_)
            return std::make_unique<Textures>(info_, buffer, nullptr);

        GstBuffer *uploaded = nullptr;
        GstGLUploadReturn result = GST_GL_UPLOAD_RECONFIGURE;
        /* It first says that it has changed its method. Each method keeps to our caps. */
        for (int attempt = 0; attempt < 2 && result == GST_GL_UPLOAD_RECONFIGURE; attempt++)
            result = gst_gl_upload_perform_with_buffer(upload_.get(), buffer, &uploaded);
        if (result != GST_GL_UPLOAD_DONE)
            throw Error(ErrorKind::Pipeline, "GL cannot import or upload these {} frames.",
                        GST_VIDEO_INFO_NAME(&info_));
        return std::make_unique<Textures>(info_, buffer, BufferPtr(uploaded));
    }

    InputMapping run(const GlFrame &frame, const InputSpec &spec, const Rect &region,
                     TensorMemory &tensor, const DisplayGeometry &display) override
    {
        const auto &textures = static_cast<const Textures &>(frame);
        if (!shader_ || shader_->context() != textures.context())
            shader_ = std::make_unique<TensorShader>(textures.context());
        tensor.setPaddingKey(0);
        InputMapping mapping;
        onGlThread(textures.context(), [&] {
            const TextureImage image = textures.await();
            const ScalePlan plan = ScalePlan::of(spec, image.size, region, display);
            shader_->run(image, spec, plan, tensor.data());
            mapping = plan.mapping;
        });
        return mapping;
    }

private:
    void configure(GstCaps *caps)
    {
        caps_.reset();
        upload_.reset();
        const CapsPtr plain = copiedToSystem(caps);
        const CapsPtr textures(gst_caps_copy(plain.get()));
        gst_caps_set_features_simple(
            textures.get(), gst_caps_features_from_string(GST_CAPS_FEATURE_MEMORY_GL_MEMORY));
        gst_caps_set_simple(textures.get(), "texture-target", G_TYPE_STRING, "2D", nullptr);
        readVideoInfo(caps, info_);
        if (!gst_caps_can_intersect(textures.get(),
                                    CapsPtr(gst_caps_from_string(NNPIPE_GL_CAPS)).get()))
            throw Error(ErrorKind::Pipeline, "The shader cannot read {} frames.",
                        GST_VIDEO_INFO_NAME(&info_));
        /* GStreamer's textures lack the last chroma of such a row, or have the planes shifted. */
        const bool packed = GST_VIDEO_INFO_IS_YUV(&info_) && GST_VIDEO_INFO_N_PLANES(&info_) == 1;
        if ((packed && info_.width % 2 != 0) ||
            (info_.finfo->h_sub[1] > 0 && info_.height % 2 != 0))
            throw Error(ErrorKind::Pipeline, "The shader cannot read {} frames of an odd {}.",
                        GST_VIDEO_INFO_NAME(&info_), packed ? "width" : "height");

        if (memoryOf(caps) != MemoryKind::Gl) {
            if (!ownContext_)
                ownContext_ = makeContext();
            upload_.reset(gst_gl_upload_new(ownContext_.get()));
            /* Before 1.24, GStreamer knows no DMA_DRM. It imports a DMA-BUF under any caps. */
            GstCaps *given =
                GST_CHECK_VERSION(1, 24, 0) &&
                        gst_structure_has_field(gst_caps_get_structure(caps, 0), "drm-format")
                    ? caps
                    : plain.get();
            gst_gl_upload_set_caps(upload_.get(), given, textures.get());
        }
        caps_.reset(gst_caps_ref(caps));
    }

    CapsPtr caps_;
    GstVideoInfo info_ = {};
    /* Both are for frames that are not in GL memory. */
    ObjectPtr<GstGLContext> ownContext_;
    ObjectPtr<GstGLUpload> upload_;
    std::unique_ptr<TensorShader> shader_;
};

GlModule::Driver findDriver()
{
    const ObjectPtr<GstGLContext> context = makeContext();
    const TensorShader trial(context.get());
    GlModule::Driver driver;
    onGlThread(context.get(), [&] {
        const auto textOf = [&](GLenum name) {
            return reinterpret_cast<const char *>(context->gl_vtable->GetString(name));
        };
        driver = {fmt::format("{}, {}", textOf(GL_RENDERER), textOf(GL_VERSION)),
                  gst_gl_context_check_feature(context.get(), "EGL_EXT_image_dma_buf_import") != 0};
    });
    return driver;
}

} // namespace

} // namespace nnpipe

extern "C" [[gnu::visibility("default")]] const nnpipe::GlModule *nnpipe_gl() noexcept
{
    static const nnpipe::GlModule kModule = {
        NNPIPE_VERSION,
        []() -> std::unique_ptr<nnpipe::GlPreprocessor> {
            return std::make_unique<nnpipe::ShaderPreprocessor>();
        },
        nnpipe::findDriver};
    return &kModule;
}
