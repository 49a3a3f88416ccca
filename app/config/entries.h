#pragma once

#include "app/config/changed_inputs.h"
#include "app/config/key_reader.h"

/* Each reads one entry of a config. Mistakes go to the document's diagnostics. */
namespace nnpipe::app {

InputConfig readInput(Document document, const InputEntry &entry);
ModelConfig readModel(Document document, const YamlFile::Entry &entry);
OutputConfig readOutput(Document document, const YamlFile::Entry &entry);
DebugConfig readDebug(Document document, const YamlFile::Entry &entry);

/* The error for a config of TI's other app, which has the same keys at the top. */
Error otherDialect(const std::string &place);

} // namespace nnpipe::app
