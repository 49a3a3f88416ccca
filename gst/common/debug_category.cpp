#include "gst/common/debug_category.h"

namespace nnpipe {

namespace {

GstDebugCategory *registerCategory([[maybe_unused]] const char *name,
                                   [[maybe_unused]] const char *description)
{
    GstDebugCategory *category = nullptr;
    GST_DEBUG_CATEGORY_INIT(category, name, 0, description);
    return category;
}

} // namespace

GstDebugCategory *debugCategory(Section section)
{
    static GstDebugCategory *const kPreproc =
        registerCategory("nnpreproc", "Neural network pre-processor");
    static GstDebugCategory *const kInfer = registerCategory("nninfer", "Neural network inference");
    static GstDebugCategory *const kPostproc =
        registerCategory("nnpostproc", "Neural network post-processor");
    switch (section) {
    case Section::Preprocess:
        return kPreproc;
    case Section::Inference:
        return kInfer;
    case Section::Postprocess:
        break;
    }
    return kPostproc;
}

} // namespace nnpipe
