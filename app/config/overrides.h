#pragma once

#include "app/config/key_reader.h"

/* The elements' settings, wherever a config gives them. */
namespace nnpipe::app {

/* The elements will start from the working directory, so paths are made to suit that. */
PropertyOverride overrideOf(const Key &key, Value value);

/* Registers the keys that may stand at the top level, for all streams, or in one input.
 */
enum class Reach { AllStreams, OneStream };
void listenToStreamKeys(Document document, KeyReader &reader, StreamConfig &stream, Reach reach);

/* For a flow or an output, where a mere warning could leave faces in a recording. */
void refuseStreamKeys(KeyReader &reader);

/* Fills in what an input leaves to the top level. Tags and blurred classes add up. */
void inherit(StreamConfig &stream, const StreamConfig &shared);

} // namespace nnpipe::app
