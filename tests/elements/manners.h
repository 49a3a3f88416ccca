#pragma once

namespace nnpipe::test {

/*
 * Starts GStreamer and loads the plugin, once. When the program ends, it fails if a GStreamer
 * object has leaked, or if a signal's handler, the locale or the environment has changed since.
 */
void loadPluginUnderWatch();

} // namespace nnpipe::test
