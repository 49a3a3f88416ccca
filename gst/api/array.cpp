#include "gst/api/tree.h"

using nnpipe::api::give;

G_DEFINE_BOXED_TYPE(NnpipeArray, nnpipe_array, nnpipe_array_ref, nnpipe_array_unref)

NnpipeArray *nnpipe_array_ref(NnpipeArray *array)
{
    return nnpipe::api::ref(array);
}

void nnpipe_array_unref(NnpipeArray *array)
{
    nnpipe::api::unref(array);
}

const gchar *nnpipe_array_get_model(NnpipeArray *array)
{
    g_return_val_if_fail(array, nullptr);
    return array->model.c_str();
}

const gchar *nnpipe_array_get_name(NnpipeArray *array)
{
    g_return_val_if_fail(array, nullptr);
    return array->info.name.c_str();
}

const gchar *nnpipe_array_get_element_type(NnpipeArray *array)
{
    g_return_val_if_fail(array, nullptr);
    return nameOf(array->info.type);
}

const gint64 *nnpipe_array_get_shape(NnpipeArray *array, guint *rank)
{
    g_return_val_if_fail(array, nullptr);
    give(rank, array->info.shape.size());
    return array->info.shape.data();
}

gconstpointer nnpipe_array_get_data(NnpipeArray *array, gsize *size)
{
    g_return_val_if_fail(array, nullptr);
    give(size, array->info.bytes());
    return array->data.get();
}

void nnpipe_array_get_quantization(NnpipeArray *array, gfloat *scale, gint *zero_point)
{
    g_return_if_fail(array);
    give(scale, array->info.quantization.scale);
    give(zero_point, array->info.quantization.zeroPoint);
}

gboolean nnpipe_array_get_extent(NnpipeArray *array, gfloat *x1, gfloat *y1, gfloat *x2, gfloat *y2)
{
    g_return_val_if_fail(array, FALSE);
    give(array->extent, x1, y1, x2, y2);
    return !array->extent.empty();
}

gboolean nnpipe_array_get_valid_area(NnpipeArray *array, gfloat *x1, gfloat *y1, gfloat *x2,
                                     gfloat *y2)
{
    g_return_val_if_fail(array, FALSE);
    give(array->seen, x1, y1, x2, y2);
    return !array->extent.empty();
}

gint nnpipe_array_get_background(NnpipeArray *array)
{
    g_return_val_if_fail(array, 0);
    return array->background;
}
