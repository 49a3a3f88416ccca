#include "queries.h"

#include "handles.h"

namespace nnpipe {

namespace {

template <typename Form>
constexpr const char *kQueryName =
    std::is_same_v<Form, Stage> ? "GstNnpipeStage" : "GstNnpipeHandover";

/* The query owns a share of the form, since a probe or a tracer may keep it. */
template <typename Form>
GType sharedType()
{
    using Shared = std::shared_ptr<Form>;
    static const GType kType = g_boxed_type_register_static(
        kQueryName<Form>,
        [](gpointer form) -> gpointer { return new Shared(*static_cast<Shared *>(form)); },
        [](gpointer form) { delete static_cast<Shared *>(form); });
    return kType;
}

template <typename Form>
Form send(GstPad *pad, Form question)
{
    auto form = std::make_shared<Form>(std::move(question));
    const QueryPtr query(gst_query_new_custom(
        GST_QUERY_CUSTOM,
        gst_structure_new(kQueryName<Form>, "form", sharedType<Form>(), &form, nullptr)));
    gst_pad_peer_query(pad, query.get());
    return *form;
}

template <typename Form>
Form *formIn(GstQuery *query)
{
    const GstStructure *structure =
        GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM ? gst_query_get_structure(query) : nullptr;
    if (!structure || !gst_structure_has_name(structure, kQueryName<Form>))
        return nullptr;
    return static_cast<std::shared_ptr<Form> *>(
               g_value_get_boxed(gst_structure_get_value(structure, "form")))
        ->get();
}

} // namespace

Stage Stage::ask(GstPad *pad)
{
    return send(pad, Stage());
}

Stage *Stage::of(GstQuery *query)
{
    return formIn<Stage>(query);
}

Handover Handover::ask(GstPad *source, bool leavesDrawing)
{
    return send(source, Handover{leavesDrawing});
}

Handover *Handover::of(GstQuery *query)
{
    return formIn<Handover>(query);
}

} // namespace nnpipe
