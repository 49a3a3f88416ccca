#include "gst/postproc/unread_blur.h"

#include "base/error.h"
#include "config/description_file.h"
#include "config/value.h"
#include "gst/elements.h"
#include "gst/source/upstream.h"

namespace nnpipe {

namespace {

Setting<ClassFilter> blurInConfigOf(GstElement *element)
{
    char *given = nullptr;
    g_object_get(element, "config", &given, nullptr);
    const StringPtr file(given);
    if (!file || !*file)
        return {};
    try {
        const PostprocessSettings settings =
            readConfig(resolvePath(file.get(), {}), Section::Postprocess).postprocess;
        return settings.blurs() ? settings.blur : Setting<ClassFilter>();
    } catch (const Error &) {
        /* Its element has read what it needs, and the file may be gone since. */
        return {};
    }
}

} // namespace

void refuseUnreadBlur(GstElement *postproc)
{
    const FeedingElements chain(postproc);
    for (const ObjectPtr<GstElement> &element : chain.elements) {
        const GType type = G_OBJECT_TYPE(element.get());
        if (type == gst_nn_postproc_get_type() && element.get() != postproc)
            return;
        if (type != gst_nn_preproc_get_type() && type != gst_nn_infer_get_type())
            continue;
        if (const Setting<ClassFilter> blur = blurInConfigOf(element.get()))
            throw Error(ErrorKind::Settings,
                        "{}: {} does not blur. Set this config on {} too, or set blur=none there.",
                        blur.origin(), GST_OBJECT_NAME(element.get()), GST_OBJECT_NAME(postproc));
    }
}

} // namespace nnpipe
