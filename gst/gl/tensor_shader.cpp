#include "gst/gl/tensor_shader.h"

#include <cstring>

#include <gst/gl/gstglfuncs.h>

#include "base/error.h"
#include "preproc/filter_table.h"

namespace nnpipe {

namespace {

/* The width of the weights' texture and of the target. Every GLES 3.0 driver allows it. */
constexpr int kRowTexels = 2048;
constexpr size_t kTexelBytes = 4;
constexpr int kWeightsUnit = 3;
/* Drivers end a shader's loops in silence, Mesa's llvmpipe after 65,535 rounds in all. */
constexpr int kMostTaps = 2000;

constexpr const char *kVertexShader = R"(
void main()
{
    gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
})";

constexpr const char *kFragmentShader = R"(
precision highp float;
precision highp int;
precision highp sampler2D;

const int kRowTexels = 2048;

uniform sampler2D plane0, plane1, plane2, weights;
/* For each component: its offset, its step, the bytes of a texel, and where the second byte is. */
uniform ivec4 samples0, samples1, samples2;
/* Where the tables for across and down begin, each with its number of taps. */
uniform ivec4 fullTables, chromaTables;
/* Whether the source is RGB, is YUV, and is filtered down first. */
uniform ivec4 source;
uniform vec4 toRed, toGreen, toBlue;
/* The tensor's width, height and channels, and whether those are interleaved. */
uniform ivec4 tensor;
/* The bytes of a value, whether it is a float, and whether the order is BGR. */
uniform ivec4 format;
uniform ivec4 picture;
/* Whether the picture is transposed, and flipped across and down. */
uniform ivec4 turn;
uniform vec4 pad, gain, bias, limits;

out vec4 texel;

float weightAt(int index)
{
    return texelFetch(weights, ivec2(index % kRowTexels, index / kRowTexels), 0).r;
}

float sampleAt(sampler2D plane, ivec4 samples, ivec2 place)
{
    int offset = samples.x + place.x * samples.y;
    int channel = offset % samples.z;
    vec4 bytes = texelFetch(plane, ivec2(offset / samples.z, place.y), 0);
    return 255.0 * bytes[channel == 1 ? samples.w : channel];
}

/* Each output has its first sample in the table, and then its weights. */
float filtered(sampler2D plane, ivec4 samples, ivec4 tables, ivec2 place)
{
    ivec2 taps = tables.yw;
    ivec2 entry = tables.xz + place * (taps + 1);
    ivec2 first = ivec2(weightAt(entry.x), weightAt(entry.y));
    bool downFirst = source.z != 0;
    if (downFirst) {
        taps = taps.yx;
        entry = entry.yx;
    }
    float sum = 0.0;
    for (int outer = 0; outer < taps.y; outer++) {
        float line = 0.0;
        for (int inner = 0; inner < taps.x; inner++)
            line += weightAt(entry.x + 1 + inner) *
                    sampleAt(plane, samples, first + (downFirst ? ivec2(outer, inner) : ivec2(inner, outer)));
        sum += weightAt(entry.y + 1 + outer) * clamp(line, 0.0, 255.0);
    }
    return clamp(sum, 0.0, 255.0);
}

/* Of an RGB source, only the colours that are wanted are read. */
vec3 colorAt(ivec2 place, bvec3 wanted)
{
    place -= picture.xy;
    if (any(lessThan(place, ivec2(0))) || any(greaterThanEqual(place, picture.zw)))
        return pad.rgb;
    if (turn.y != 0)
        place.x = picture.z - 1 - place.x;
    if (turn.z != 0)
        place.y = picture.w - 1 - place.y;
    if (turn.x != 0)
        place = place.yx;

    if (source.x == 0)
        wanted = bvec3(true, source.y != 0, source.y != 0);
    vec4 values = vec4(0.0, 0.0, 0.0, 1.0);
    if (wanted.x)
        values.x = filtered(plane0, samples0, fullTables, place);
    if (wanted.y)
        values.y = filtered(plane1, samples1, chromaTables, place);
    if (wanted.z)
        values.z = filtered(plane2, samples2, chromaTables, place);
    return clamp(vec3(dot(toRed, values), dot(toGreen, values), dot(toBlue, values)), 0.0, 255.0);
}

/* OpenGL 3.3 has no packHalf2x16. */
uint halfOf(float value)
{
    float size = min(abs(value), 65504.0);
    uint bits = floatBitsToUint(size);
    uint rounded = size < 6.103515625e-5 ? uint(roundEven(size * 16777216.0))
                                         : (bits - (112u << 23) + 0xFFFu + ((bits >> 13) & 1u)) >> 13;
    return (value < 0.0 ? 0x8000u : 0u) | rounded;
}

uint bitsAt(int index)
{
    int pixels = tensor.x * tensor.y;
    int channel = tensor.w != 0 ? index % tensor.z : index / pixels;
    int pixel = tensor.w != 0 ? index / tensor.z : index % pixels;
    if (index >= pixels * tensor.z)
        return 0u;
    int color = format.z != 0 ? 2 - channel : channel;
    bool gray = tensor.z == 1;
    vec3 rgb = colorAt(ivec2(pixel % tensor.x, pixel / tensor.x),
                       gray ? bvec3(true) : equal(ivec3(color), ivec3(0, 1, 2)));
    float value = (gray ? dot(rgb, vec3(0.299, 0.587, 0.114)) : rgb[color]) * gain[channel] + bias[channel];
    if (format.y != 0)
        return format.x == 4 ? floatBitsToUint(value) : halfOf(value);
    return uint(int(roundEven(clamp(value, limits.x, limits.y)))) & (0xFFFFFFFFu >> (32 - 8 * format.x));
}

void main()
{
    int count = 4 / format.x;
    int first = (int(gl_FragCoord.y) * kRowTexels + int(gl_FragCoord.x)) * count;
    uint word = 0u;
    for (int i = 0; i < count; i++)
        word |= bitsAt(first + i) << (8 * format.x * i);
    texel = vec4((uvec4(word) >> uvec4(0, 8, 16, 24)) & 255u) / 255.0;
})";

/* Those of a 32-bit integer are the nearest floats that it holds. */
std::array<float, 4> limitsOf(DataType type)
{
    switch (type) {
    case DataType::UInt8:
        return {0, 255};
    case DataType::Int8:
        return {-128, 127};
    case DataType::Int16:
        return {-32768, 32767};
    default:
        return {-2147483648.0F, 2147483520.0F};
    }
}

/* It is bound to the active unit. */
guint makeTexture(const GstGLFuncs &gl)
{
    guint texture = 0;
    gl.GenTextures(1, &texture);
    gl.BindTexture(GL_TEXTURE_2D, texture);
    gl.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return texture;
}

bool isGles(GstGLContext *context)
{
    return gst_gl_context_get_gl_api(context) & GST_GL_API_GLES2;
}

} // namespace

void onGlThread(GstGLContext *context, const std::function<void()> &function)
{
    struct Call {
        const std::function<void()> &function;
        std::exception_ptr failure;
    } call = {function};
    const auto run = [](GstGLContext *, gpointer data) noexcept {
        auto &own = *static_cast<Call *>(data);
        try {
            own.function();
        } catch (...) {
            own.failure = std::current_exception();
        }
    };
    gst_gl_context_thread_add(context, run, &call);
    if (call.failure)
        std::rethrow_exception(call.failure);
}

TensorShader::TensorShader(GstGLContext *context)
    : context_(GST_GL_CONTEXT(gst_object_ref(context)))
{
    if (!gst_gl_context_check_gl_version(context, GST_GL_API_GLES2, 3, 0) &&
        !gst_gl_context_check_gl_version(context, GST_GL_API_OPENGL3, 3, 3))
        throw Error(ErrorKind::Runtime, "The GL context has neither GLES 3.0 nor OpenGL 3.3.");
    onGlThread(context, [this] { compile(); });
}

TensorShader::~TensorShader()
{
    const auto release = [](GstGLContext *context, gpointer data) noexcept {
        auto &self = *static_cast<TensorShader *>(data);
        const GstGLFuncs &gl = *context->gl_vtable;
        gl.DeleteTextures(1, &self.weights_);
        gl.DeleteTextures(1, &self.target_);
        gl.DeleteFramebuffers(1, &self.framebuffer_);
        gl.DeleteVertexArrays(1, &self.vertexArray_);
    };
    gst_gl_context_thread_add(context(), release, this);
}

void TensorShader::compile()
{
    const bool gles = isGles(context());
    const auto stage = [&](guint type, const char *body) {
        const std::string text = fmt::format("#version {}{}", gles ? "300 es" : "330 core", body);
        return gst_glsl_stage_new_with_string(
            context(), type, gles ? GST_GLSL_VERSION_300 : GST_GLSL_VERSION_330,
            gles ? GST_GLSL_PROFILE_ES : GST_GLSL_PROFILE_CORE, text.c_str());
    };
    GError *failure = nullptr;
    program_.reset(gst_gl_shader_new_link_with_stages(
        context(), &failure, stage(GL_VERTEX_SHADER, kVertexShader),
        stage(GL_FRAGMENT_SHADER, kFragmentShader), nullptr));
    const Handle<GError, g_error_free> error(failure);
    if (!program_)
        throw Error(ErrorKind::Runtime, "The GL driver refuses the shader: {}.",
                    error ? error->message : "it gives no reason");

    const GstGLFuncs &gl = *context()->gl_vtable;
    gl.GetIntegerv(GL_MAX_TEXTURE_SIZE, &longestSide_);
    gl.GenVertexArrays(1, &vertexArray_);
    gl.GenFramebuffers(1, &framebuffer_);
    weights_ = makeTexture(gl);
    target_ = makeTexture(gl);
    gl.BindTexture(GL_TEXTURE_2D, 0);
}

void TensorShader::run(const TextureImage &image, const InputSpec &spec, const ScalePlan &plan,
                       uint8_t *tensor)
{
    /* Other elements draw in this context too, and expect it as GStreamer leaves it. */
    const auto restore = [](GstGLContext *context) {
        const GstGLFuncs &gl = *context->gl_vtable;
        for (int unit = kWeightsUnit; unit >= 0; unit--) {
            gl.ActiveTexture(GL_TEXTURE0 + unit);
            gl.BindTexture(GL_TEXTURE_2D, 0);
        }
        gl.BindVertexArray(0);
        gst_gl_context_clear_framebuffer(context);
        gst_gl_context_clear_shader(context);
    };
    const std::unique_ptr<GstGLContext, decltype(restore)> restorer(context());
    /* A download in another branch may have left the length of its own rows. */
    const GstGLFuncs &functions = *context()->gl_vtable;
    functions.PixelStorei(GL_PACK_ROW_LENGTH, 0);
    functions.PixelStorei(GL_UNPACK_ROW_LENGTH, 0);
    gst_gl_shader_use(program_.get());
    setWeights(image, spec, plan);
    setSource(image, plan);
    setTensor(spec, plan);
    render(spec.bytes(), tensor);
}

void TensorShader::setWeights(const TextureImage &image, const InputSpec &spec,
                              const ScalePlan &plan)
{
    const GstGLFuncs &gl = *context()->gl_vtable;
    gl.ActiveTexture(GL_TEXTURE0 + kWeightsUnit);
    gl.BindTexture(GL_TEXTURE_2D, weights_);
    const TextureComponent &chroma = image.components[1];
    const std::tuple wanted(plan, spec.interpolation, chroma.shiftX, chroma.shiftY);
    if (weighted_ == wanted)
        return;
    weighted_.reset();

    std::vector<float> values;
    const auto addTable = [&](const AxisScale &axis, int shift) {
        const FilterTable table(axis, shift, spec.interpolation);
        const int start = static_cast<int>(values.size());
        for (ptrdiff_t i = 0; i < axis.count; i++) {
            values.push_back(static_cast<float>((axis.start >> shift) + table.firsts[i]));
            values.insert(values.end(), table.weights.begin() + i * table.taps,
                          table.weights.begin() + (i + 1) * table.taps);
        }
        return std::pair(start, table.taps);
    };
    for (const auto &[name, component] :
         {std::pair("fullTables", image.components[0]), {"chromaTables", chroma}}) {
        const auto [across, acrossTaps] = addTable(plan.across, component.shiftX);
        const auto [down, downTaps] = addTable(plan.down, component.shiftY);
        if (acrossTaps * downTaps > kMostTaps)
            throw Error(ErrorKind::Runtime,
                        "A shader cannot shrink {}x{} pixels to {}x{} with this interpolation.",
                        plan.across.length, plan.down.length, plan.across.scaled, plan.down.scaled);
        setInts(name, {across, acrossTaps, down, downTaps});
    }
    const int rows = static_cast<int>(values.size()) / kRowTexels + 1;
    values.resize(static_cast<size_t>(rows) * kRowTexels);
    gl.TexImage2D(GL_TEXTURE_2D, 0, GL_R32F, kRowTexels, rows, 0, GL_RED, GL_FLOAT, values.data());
    gst_gl_shader_set_uniform_1i(program_.get(), "weights", kWeightsUnit);
    weighted_ = wanted;
}

void TensorShader::setSource(const TextureImage &image, const ScalePlan &plan)
{
    const GstGLFuncs &gl = *context()->gl_vtable;
    const bool rgb = image.model == ColorModel::Rgb;
    const bool yuv = image.model == ColorModel::Yuv;
    const ColorMatrix matrix = rgb   ? ColorMatrix{{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}
                               : yuv ? ColorMatrix::yuvToRgb(image.colorimetry)
                                     : ColorMatrix::grayToRgb(image.colorimetry);
    for (int i = 0; i < 3; i++) {
        const TextureComponent &component = image.components.at(i);
        gl.ActiveTexture(GL_TEXTURE0 + i);
        gl.BindTexture(GL_TEXTURE_2D, component.texture);
        gst_gl_shader_set_uniform_1i(program_.get(), fmt::format("plane{}", i).c_str(), i);
        setInts(fmt::format("samples{}", i).c_str(),
                {component.offset, component.step, component.texelBytes,
                 component.hasLuminanceAlpha ? 3 : 1});
        const auto &[first, second, third] = matrix.gain.at(i);
        setFloats(std::array{"toRed", "toGreen", "toBlue"}.at(i),
                  {first, second, third, matrix.offset.at(i)});
    }
    setInts("source", {rgb, yuv, !yuv && plan.downFirst});
}

void TensorShader::setTensor(const InputSpec &spec, const ScalePlan &plan)
{
    const Rect &picture = plan.mapping.picture;
    const Orientation &turn = plan.mapping.orientation;
    setInts("tensor",
            {spec.size.width, spec.size.height, spec.channels(), spec.layout == Layout::Nhwc});
    setInts("format", {static_cast<int>(sizeOf(spec.type)), !isInteger(spec.type),
                       spec.color == ColorOrder::Bgr});
    setInts("picture", {picture.x, picture.y, picture.width, picture.height});
    setInts("turn", {turn.transposes, turn.flipsX, turn.flipsY});
    setFloats("pad", {spec.padOf(0), spec.padOf(1), spec.padOf(2)});
    setFloats("gain", {spec.gainOf(0), spec.gainOf(1), spec.gainOf(2)});
    setFloats("bias", {spec.biasOf(0), spec.biasOf(1), spec.biasOf(2)});
    setFloats("limits", limitsOf(spec.type));
}

void TensorShader::render(size_t bytes, uint8_t *tensor)
{
    constexpr size_t kRowBytes = kRowTexels * kTexelBytes;
    const GstGLFuncs &gl = *context()->gl_vtable;
    const int wholeRows = static_cast<int>(bytes / kRowBytes);
    const size_t rest = bytes % kRowBytes;
    const int rows = wholeRows + (rest > 0);
    if (rows > longestSide_)
        throw Error(ErrorKind::Runtime, "The GL driver has no texture for a tensor of {} bytes.",
                    bytes);

    /* An error that another element has left is not ours. */
    gl.GetError();
    gl.BindFramebuffer(GL_FRAMEBUFFER, framebuffer_);
    if (rows > targetRows_) {
        gl.ActiveTexture(GL_TEXTURE0 + kWeightsUnit + 1);
        gl.BindTexture(GL_TEXTURE_2D, target_);
        gl.TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, kRowTexels, rows, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                      nullptr);
        gl.BindTexture(GL_TEXTURE_2D, 0);
        gl.FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, target_, 0);
        targetRows_ = rows;
    }
    std::array<int, 4> viewport = {};
    gl.GetIntegerv(GL_VIEWPORT, viewport.data());
    gl.Viewport(0, 0, kRowTexels, rows);
    gl.Disable(GL_DITHER);
    gl.Disable(GL_BLEND);
    gl.BindVertexArray(vertexArray_);
    gl.DrawArrays(GL_TRIANGLES, 0, 3);
    gl.Enable(GL_DITHER);
    gl.Viewport(viewport[0], viewport[1], viewport[2], viewport[3]);

    gl.ReadPixels(0, 0, kRowTexels, wholeRows, GL_RGBA, GL_UNSIGNED_BYTE, tensor);
    if (rest > 0) {
        std::vector<uint8_t> last(kRowBytes);
        gl.ReadPixels(0, wholeRows, kRowTexels, 1, GL_RGBA, GL_UNSIGNED_BYTE, last.data());
        std::memcpy(tensor + bytes - rest, last.data(), rest);
    }
    if (const GLenum error = gl.GetError(); error != GL_NO_ERROR)
        throw Error(ErrorKind::Runtime, "The GL driver has failed with the error {:#x}.", error);
}

void TensorShader::setInts(const char *name, std::array<int, 4> values) const
{
    gst_gl_shader_set_uniform_4iv(program_.get(), name, 1, values.data());
}

void TensorShader::setFloats(const char *name, std::array<float, 4> values) const
{
    gst_gl_shader_set_uniform_4fv(program_.get(), name, 1, values.data());
}

} // namespace nnpipe
