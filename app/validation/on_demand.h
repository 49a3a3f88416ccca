#pragma once

#include <stop_token>

#include "app/plan/element_list.h"

/* Tells a finished video from a live stream, where the address does not. */
namespace nnpipe::app {

/*
 * Asks the servers of the inputs whose names allow both whether they give a file or a stream. One
 * that is `running`, or that does not answer in time, stays what it is.
 */
void findFinishedVideos(AppConfig &config, const AppConfig *running, const std::stop_token &stop);

/* Whether an HTTP address with the name of a picture gives a stream of them. */
bool servesPictureStream(const std::string &address, const std::stop_token &stop);

/*
 * A camera that stops may leave its playlist finished. That must not be counted again, nor run as a
 * job that replaces the camera's files, so an empty file records that an address has been live.
 */
Path liveMarkerOf(const InputConfig &input);
void markAsLive(const InputConfig &input);

} // namespace nnpipe::app
