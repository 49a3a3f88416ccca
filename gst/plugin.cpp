#include "gst/elements.h"

nnpipe::Installation nnpipe::installation()
{
    return Installation::aroundThisLibrary(NNPIPE_PLUGIN_DIR);
}

#define PACKAGE "gst-nnpipe"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, nnpipe, "Neural networks on video",
                  nnpipe::registerElements, NNPIPE_VERSION, "MIT/X11", PACKAGE,
                  "Unknown package origin")
