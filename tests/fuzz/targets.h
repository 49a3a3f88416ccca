#pragma once

#include <string>

/* One function for each reader. It may throw Error, and anything else is a finding. */
namespace nnpipe::fuzz {

void description(const std::string &bytes);
/* A param.yaml, a zero byte and a dataset.yaml. */
void bundle(const std::string &bytes);
void jevois(const std::string &bytes);
void config(const std::string &bytes);
/* The body of a call of the API that changes an input. */
void edit(const std::string &bytes);
/* A counts file, from which counting then goes on. */
void counts(const std::string &bytes);
/* A video file. */
void container(const std::string &bytes);
/* A picture's file. */
void exif(const std::string &bytes);
/* An access unit of H.264 or HEVC. */
void sei(const std::string &bytes);
/* Each of the files that an exporter may leave beside a model. */
void exporter(const std::string &bytes);
void labels(const std::string &bytes);
/* A backend's. */
void manifest(const std::string &bytes);
/* A .hef file, an .rknn file, or the boxes that HailoRT gives. */
void npu(const std::string &bytes);
/* What a script or a decoder of the user's gives back. */
void reply(const std::string &bytes);
void tensors(const std::string &bytes);
/* A model's file, with the metadata and files in it. */
void metadata(const std::string &bytes);
void modelinfo(const std::string &bytes);
/* A TensorFlow Lite model that may need its scales repeated. */
void scales(const std::string &bytes);

void run(void (*target)(const std::string &), const std::string &bytes);

} // namespace nnpipe::fuzz
