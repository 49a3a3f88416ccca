#include "app/machine.h"

#include <gst/base/gstbasesrc.h>

#include "app/element_maker.h"
#include "core/text.h"
#include "devices.h"
#include "elements.h"

namespace nnpipe::app {

namespace {

bool hasElement(const std::string &factory)
{
    return ObjectPtr<GstElementFactory>(gst_element_factory_find(factory.c_str())) != nullptr;
}

bool hasProperty(const std::string &factory, const std::string &property)
{
    return hasElement(factory) &&
           g_object_class_find_property(G_OBJECT_GET_CLASS(makeElement({factory}).get()),
                                        property.c_str());
}

bool isLive(const std::string &text)
{
    const ObjectPtr<GstElement> bin = makeElement(fragment(text));
    for (GList *item = GST_BIN_CHILDREN(bin.get()); item; item = item->next) {
        GstElement *element = GST_ELEMENT(item->data);
        const char *kind = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
        /* Network sources that are bins, such as rtspsrc, have no flag to ask. */
        if (GST_IS_BASE_SRC(element) ? gst_base_src_is_live(GST_BASE_SRC(element))
                                     : kind && mentions(kind, {"source/network"}))
            return true;
    }
    return false;
}

/* autovideosink would take a fakesink in silence where no window can be had. */
std::string windowSink()
{
    const auto isSet = [](const char *variable) {
        return g_getenv(variable) && *g_getenv(variable);
    };
    if (isSet("WAYLAND_DISPLAY") && (hasElement("waylandsink") || !isSet("DISPLAY")))
        return "waylandsink";
    return isSet("DISPLAY") ? "ximagesink" : "";
}

} // namespace

Machine thisMachine()
{
    gst_init(nullptr, nullptr);
    registerElements(nullptr);
    return {hasElement,          hasProperty,  isLive,
            findDisplayDriver(), windowSink(), installation().counts};
}

} // namespace nnpipe::app
