#pragma once

#include "gst/common/handles.h"

namespace nnpipe {

/* There is no debug text: the message says everything, and a source line would only hide it. */
void postError(GstElement *element, GQuark domain, int code, const char *text,
               StructurePtr details = {});

} // namespace nnpipe
