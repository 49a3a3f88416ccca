#pragma once

#include "config/importers/embedded_metadata.h"

/* What the exporters put into a model's file. Each importer is in the file of its name. */
namespace nnpipe {

void importUltralytics(const Path &file, const Graph &graph, Embedded &embedded);
/* The metadata.yaml of their export folders. */
void importUltralyticsFile(const Path &path, const Path &model, const Graph &graph,
                           Embedded &embedded);
/* Whether a file that is packed into a TensorFlow Lite model holds their metadata. */
bool isUltralyticsNote(std::string_view text);

void importRfDetr(const Path &file, const Graph &graph, Embedded &embedded);
void importPaddleOcr(const Path &file, const Graph &graph, Embedded &embedded);
void importOpenVino(const Path &file, const Graph &graph, Embedded &embedded);
void importCustomVision(const Path &file, const Graph &graph, Embedded &embedded);
/* The cvexport.manifest and metadata_properties.json of their export folders. */
void importCustomVisionFolder(const Path &folder, const Graph &graph, Embedded &embedded);

/* What the operators and weights show, where nobody has stated anything. See graph_evidence.cpp. */
ModelHints hintsOf(const Graph &graph);
void inferFromGraph(const Path &file, const Graph &graph, Embedded &embedded);

} // namespace nnpipe
