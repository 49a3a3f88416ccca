#include "gst/common/queries.h"

#include "gst/common/handles.h"

namespace nnpipe {

namespace {

template <typename Payload>
constexpr const char *kQueryName =
    std::is_same_v<Payload, ModelQuery> ? "GstNnpipeModelQuery" : "GstNnpipeDownstreamQuery";

/* The query shares ownership of the payload, since a probe or a tracer may keep it. */
template <typename Payload>
GType sharedType()
{
    using Shared = std::shared_ptr<Payload>;
    static const GType kType = g_boxed_type_register_static(
        kQueryName<Payload>,
        [](gpointer payload) -> gpointer { return new Shared(*static_cast<Shared *>(payload)); },
        [](gpointer payload) { delete static_cast<Shared *>(payload); });
    return kType;
}

template <typename Payload>
Payload send(GstPad *pad, Payload question)
{
    auto payload = std::make_shared<Payload>(std::move(question));
    const QueryPtr query(gst_query_new_custom(
        GST_QUERY_CUSTOM, gst_structure_new(kQueryName<Payload>, "payload", sharedType<Payload>(),
                                            &payload, nullptr)));
    gst_pad_peer_query(pad, query.get());
    return *payload;
}

template <typename Payload>
Payload *payloadIn(GstQuery *query)
{
    const GstStructure *structure =
        GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM ? gst_query_get_structure(query) : nullptr;
    if (!structure || !gst_structure_has_name(structure, kQueryName<Payload>))
        return nullptr;
    return static_cast<std::shared_ptr<Payload> *>(
               g_value_get_boxed(gst_structure_get_value(structure, "payload")))
        ->get();
}

} // namespace

ModelQuery ModelQuery::ask(GstPad *pad)
{
    return send(pad, ModelQuery());
}

ModelQuery *ModelQuery::of(GstQuery *query)
{
    return payloadIn<ModelQuery>(query);
}

DownstreamQuery DownstreamQuery::ask(GstPad *source, bool leavesDrawing)
{
    return send(source, DownstreamQuery{leavesDrawing});
}

DownstreamQuery *DownstreamQuery::of(GstQuery *query)
{
    return payloadIn<DownstreamQuery>(query);
}

} // namespace nnpipe
