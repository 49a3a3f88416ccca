#pragma once

#include <functional>

#include <gst/gl/gl.h>

#include "core/image.h"
#include "gst/common/handles.h"
#include "preproc/scale_plan.h"

namespace nnpipe {

/* Runs the function on the context's own thread, waits for it, and passes on what it throws. */
void onGlThread(GstGLContext *context, const std::function<void()> &function);

/* Where the samples of one component, such as U, lie in a texture. */
struct TextureComponent {
    guint texture = 0;
    /* In bytes: of the first sample in a row, from one to the next, and of a texel. */
    int offset = 0;
    int step = 1;
    int texelBytes = 1;
    /* A texture of two bytes may have the second as its alpha. */
    bool hasLuminanceAlpha = false;
    int shiftX = 0;
    int shiftY = 0;
};

struct TextureImage {
    Size size;
    ColorModel model = ColorModel::Rgb;
    Colorimetry colorimetry;
    std::array<TextureComponent, 3> components;
};

/*
 * Renders a tensor's bytes, four to a texel, and reads them back. It needs GLES 3.0 or OpenGL 3.3,
 * and no float render target. It scales with the same weights as the CPU.
 */
class TensorShader
{
public:
    /* Throws if the context is too old. */
    explicit TensorShader(GstGLContext *context);
    TensorShader(const TensorShader &) = delete;
    TensorShader &operator=(const TensorShader &) = delete;
    ~TensorShader();

    GstGLContext *context() const { return context_.get(); }

    /* On the context's thread. `tensor` has room for the spec's bytes. */
    void run(const TextureImage &image, const InputSpec &spec, const ScalePlan &plan,
             uint8_t *tensor);

private:
    void compile();
    void setWeights(const TextureImage &image, const InputSpec &spec, const ScalePlan &plan);
    void setSource(const TextureImage &image, const ScalePlan &plan);
    void setTensor(const InputSpec &spec, const ScalePlan &plan);
    void render(size_t bytes, uint8_t *tensor);
    void setInts(const char *name, std::array<int, 4> values) const;
    void setFloats(const char *name, std::array<float, 4> values) const;

    const ObjectPtr<GstGLContext> context_;
    ObjectPtr<GstGLShader> program_;
    guint vertexArray_ = 0;
    guint framebuffer_ = 0;
    guint weights_ = 0;
    guint target_ = 0;
    int targetRows_ = 0;
    int longestSide_ = 0;
    /* What the weights were made for. */
    std::optional<std::tuple<ScalePlan, Interpolation, int, int>> weighted_;
};

} // namespace nnpipe
