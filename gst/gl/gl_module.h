#pragma once

#include <memory>

#include <gst/gst.h>

#include "base/installation.h"
#include "base/module.h"
#include "core/input_spec.h"
#include "core/tensor_memory.h"

/* What the optional GL module offers. It has no GL types in it, and every failure is an Error. */
namespace nnpipe {

/* A frame's planes as textures. */
class GlFrame
{
public:
    virtual ~GlFrame() = default;

    /* Whether its pixels had to be copied to get there. */
    virtual bool wasCopied() const = 0;
};

/* Makes tensors with a shader, so that only those reach the CPU. One thread may use it at a time.
 */
class GlPreprocessor
{
public:
    virtual ~GlPreprocessor() = default;

    /* Takes GL memory as it is, and imports or uploads any other. The buffer outlives the result.
     */
    virtual std::unique_ptr<GlFrame> import(GstCaps *caps, GstBuffer *buffer) = 0;
    /* As Preprocessor::run(). */
    virtual InputMapping run(const GlFrame &frame, const InputSpec &spec, const Rect &region,
                             TensorMemory &tensor, const DisplayGeometry &display) = 0;
};

struct GlModule {
    struct Driver {
        std::string name;
        bool importsDmaBuf = false;
    };

    const char *release;
    std::unique_ptr<GlPreprocessor> (*makePreprocessor)();
    /* It makes a context of its own to find out. */
    Driver (*findDriver)();

    static const GlModule &load(const Installation &installation)
    {
        const Path file = installation.glDirectory / "libnnpipe-gl.so";
        if (!isFile(file))
            throw Error(
                ErrorKind::NotFound,
                "There is no {}. Install the package nnpipe-gl, or build with -Dgl=enabled.",
                file.string());
        return loadModule<GlModule>(file, "nnpipe_gl");
    }
};

} // namespace nnpipe
