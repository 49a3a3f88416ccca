#pragma once

#include "app/config/key_reader.h"

/* Each reads one entry of a config. What is wrong with it goes to the document's problems. */
namespace nnpipe::app {

InputConfig readInput(Document document, const YamlFile::Entry &entry);
ModelConfig readModel(Document document, const YamlFile::Entry &entry);
OutputConfig readOutput(Document document, const YamlFile::Entry &entry);
DebugConfig readDebug(Document document, const YamlFile::Entry &entry);

/* The error for a config of TI's other app, which has the same keys at the top. */
Error otherDialect(const std::string &place);

} // namespace nnpipe::app
