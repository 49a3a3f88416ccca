#pragma once

#include <gst/gst.h>

#include "base/installation.h"

GType gst_nnpipe_preproc_get_type();
GType gst_nnpipe_infer_get_type();
GType gst_nnpipe_postproc_get_type();

namespace nnpipe {

/* For the plugin, or with null for a program that has the elements linked in. */
gboolean registerElements(GstPlugin *plugin);

/* Whatever links the elements in defines this, since only that knows where it is installed. */
Installation installation();

} // namespace nnpipe
