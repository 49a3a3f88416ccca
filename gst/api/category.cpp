#include "gst/api/tree.h"

G_DEFINE_BOXED_TYPE(NnpipeCategory, nnpipe_category, nnpipe_category_ref, nnpipe_category_unref)

NnpipeCategory *nnpipe_category_ref(NnpipeCategory *category)
{
    return nnpipe::api::ref(category);
}

void nnpipe_category_unref(NnpipeCategory *category)
{
    nnpipe::api::unref(category);
}

const gchar *nnpipe_category_get_model(NnpipeCategory *category)
{
    g_return_val_if_fail(category, nullptr);
    return category->category.model.c_str();
}

const gchar *nnpipe_category_get_label(NnpipeCategory *category)
{
    g_return_val_if_fail(category, nullptr);
    return category->category.label.c_str();
}

gint nnpipe_category_get_class_id(NnpipeCategory *category)
{
    g_return_val_if_fail(category, 0);
    return category->category.classId;
}

gfloat nnpipe_category_get_score(NnpipeCategory *category)
{
    g_return_val_if_fail(category, 0);
    return category->score;
}
