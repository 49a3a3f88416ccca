#include "gst/postproc/shared_results.h"

#include <algorithm>

#include <gst/base/gstbasesrc.h>

#include "base/error.h"
#include "config/model_source.h"
#include "gst/common/bin_elements.h"
#include "gst/common/element_settings.h"
#include "gst/common/liveness.h"
#include "gst/elements.h"
#include "gst/source/upstream.h"

namespace nnpipe {

namespace {

/* Sources that are bins, such as rtspsrc, have no flag to ask. */
bool mayBeLiveSource(const ObjectPtr<GstElement> &owned)
{
    GstElement *element = owned.get();
    if (GST_IS_BASE_SRC(element))
        return gst_base_src_is_live(GST_BASE_SRC(element));
    if (!GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SOURCE) || GST_IS_PIPELINE(element) ||
        G_OBJECT_TYPE(element) == GST_TYPE_BIN)
        return false;
    const GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), "uri");
    char *given = nullptr;
    if (spec && spec->value_type == G_TYPE_STRING)
        g_object_get(element, "uri", &given, nullptr);
    const StringPtr uri(given);
    return !uri || !g_str_has_prefix(uri.get(), "file:");
}

/* A latency query that meets a missing link says "not live", so only its yes is believed. */
bool mayBeLiveStream(const FeedingElements &chain, const OwnedElements &pipeline)
{
    const ObjectPtr<GstPad> sink(gst_element_get_static_pad(chain.elements[0].get(), "sink"));
    const auto hasLive = [](const ObjectPtr<GstElement> &element) {
        return std::ranges::any_of(withDescendants(element.get()), mayBeLiveSource);
    };
    return hasLiveSource(sink.get()) == true ||
           (chain.complete ? std::ranges::any_of(chain.elements, hasLive)
                           : std::ranges::any_of(pipeline, mayBeLiveSource));
}

/* Empty if its settings are wrong, which it will report itself. */
Destinations destinationsOf(const FeedingElements &chain)
{
    try {
        const Description own =
            resolveProperty(chain.elements[0].get(), Section::Postprocess, "results");
        if (own.postprocess.results)
            return *own.postprocess.results;
        for (const ObjectPtr<GstElement> &element : chain.elements) {
            if (G_OBJECT_TYPE(element.get()) != gst_nn_infer_get_type())
                continue;
            const Description given = resolveProperty(element.get(), Section::Inference, "model");
            if (!given.model)
                break;
            return *layered(given, findModel(*given.model, installation()).description)
                        .postprocess.results;
        }
        return {};
    } catch (const Error &) {
        return {};
    }
}

} // namespace

bool sharesFileWithLiveStream(GstElement *postproc, const std::string &file)
{
    const OwnedElements pipeline = withDescendants(GST_ELEMENT(topLevelOf(postproc).get()));
    return std::ranges::any_of(pipeline, [&](const ObjectPtr<GstElement> &other) {
        if (other.get() == postproc || G_OBJECT_TYPE(other.get()) != G_OBJECT_TYPE(postproc))
            return false;
        const FeedingElements chain(other.get());
        const auto isThatFile = [&](const Destination &one) {
            std::error_code absent;
            return std::filesystem::equivalent(one.place, file, absent);
        };
        return mayBeLiveStream(chain, pipeline) &&
               std::ranges::any_of(destinationsOf(chain), isThatFile);
    });
}

} // namespace nnpipe
