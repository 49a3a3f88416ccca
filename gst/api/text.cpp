#include "gst/api/tree.h"

G_DEFINE_BOXED_TYPE(NnpipeText, nnpipe_text, nnpipe_text_ref, nnpipe_text_unref)

NnpipeText *nnpipe_text_ref(NnpipeText *text)
{
    return nnpipe::api::ref(text);
}

void nnpipe_text_unref(NnpipeText *text)
{
    nnpipe::api::unref(text);
}

const gchar *nnpipe_text_get_model(NnpipeText *text)
{
    g_return_val_if_fail(text, nullptr);
    return text->text.model.c_str();
}

const gchar *nnpipe_text_get_text(NnpipeText *text)
{
    g_return_val_if_fail(text, nullptr);
    return text->text.text.c_str();
}

gfloat nnpipe_text_get_score(NnpipeText *text)
{
    g_return_val_if_fail(text, 0);
    return text->text.score;
}
