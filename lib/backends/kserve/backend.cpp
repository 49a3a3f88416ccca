/* Runs a model on a server that speaks the Open Inference Protocol v2 with binary tensors. */

#include <algorithm>
#include <set>
#include <utility>

#include <strings.h>

#include "backends/common/adapter.h"
#include "backends/kserve/answer.h"

namespace nnpipe::kserve {

namespace {

using backend::Failure;

bool isDenial(const Reply &reply)
{
    return reply.status == 401 || reply.status == 403;
}

/* What a server says while it starts or stops, or is overloaded, and a gateway without one. */
bool isAbsence(const Reply &reply)
{
    return reply.status == 404 || reply.status == 408 || reply.status == 429 || reply.status > 501;
}

std::vector<NnpipeTensorInfo> tableOf(const std::vector<Port> &ports)
{
    std::vector<NnpipeTensorInfo> table;
    for (const Port &port : ports)
        table.push_back({port.name.c_str(), port.type, port.shape()});
    return table;
}

/* Tensors go by their names, so their order may change. */
void checkUnchanged(const std::vector<Port> &first, const std::vector<Port> &now)
{
    if (std::ranges::is_permutation(first, now))
        return;
    const auto firstBeyond = [](const std::vector<Port> &these, const std::vector<Port> &those) {
        const auto found = std::ranges::find_if(
            these, [&](const Port &port) { return std::ranges::count(those, port) == 0; });
        return found == these.end() ? "nothing" : found->describe();
    };
    throw Failure(NNPIPE_ERROR_MODEL,
                  "the server's model has other inputs or outputs than at the start: " +
                      firstBeyond(now, first) + " in place of " + firstBeyond(first, now) +
                      ". Restart the pipeline, or name a version in the URL.");
}

class RemoteModel
{
public:
    explicit RemoteModel(const NnpipeOpenParams &params)
        : url_(checkedUrl(params)), timeout_(params.timeout), access_(params), connection_(access_)
    {
        const Deadline deadline{timeout_};
        model_ = askMetadata(deadline);
        inputs_ = tableOf(model_.inputs);
        outputs_ = tableOf(model_.outputs);

        /* A gateway may let only the model's own paths through, and only Triton has /config. */
        const std::string server = url_.substr(0, url_.rfind("/v2/models/")) + "/v2";
        version_ = access_.quote(readServerVersion(connection_.get(server, deadline).body));
        maxBatch_ = readMaxBatch(connection_.get(url_ + "/config", deadline).body);
    }

    static void probe(const NnpipeProbe &probe)
    {
        const std::string curl = curl_version_info(CURLVERSION_NOW)->version;
        probe.report_runtime(probe.host, ("2 of the protocol, with libcurl " + curl).c_str());
    }

    void describe(NnpipeSessionInfo &info) const
    {
        if (!version_.empty())
            info.runtime_version = version_.c_str();
        info.device = "remote";
        info.inputs = inputs_.data();
        info.input_count = inputs_.size();
        info.outputs = outputs_.data();
        info.output_count = outputs_.size();
        info.max_batch = maxBatch_;
    }

    void run(const NnpipeRun &run)
    {
        const Deadline deadline{timeout_, [&] { return run.is_called_off(run.host) != 0; }};
        /* After a failure, another model may be there, or none to send a large request to. */
        if (std::exchange(inDoubt_, true)) {
            access_.renewToken();
            checkModel(deadline);
        }

        const std::string request = writeRequest(model_, {run.inputs, run.input_count});
        std::vector<std::string_view> parts = {request};
        for (const NnpipeInput &input : std::span(run.inputs, run.input_count))
            parts.emplace_back(static_cast<const char *>(input.data), input.bytes);
        AnswerReader answer(connection_, model_.outputs, run);
        const Reply reply = connection_.post(
            url_ + "/infer", parts, [&](std::string_view bytes) { answer.take(bytes); }, deadline);
        if (!reply.ok())
            explain(reply, request, deadline);
        answer.finish();
        served_.insert(request);
        inDoubt_ = false;
    }

private:
    static const char *checkedUrl(const NnpipeOpenParams &params)
    {
        if (params.size < sizeof(NnpipeOpenParams))
            throw Failure(NNPIPE_ERROR_RUNTIME,
                          "the backend 'kserve' is newer than the plugin. Install both again.");
        if (params.delegate && strcasecmp(params.delegate, "none") != 0)
            throw Failure(NNPIPE_ERROR_DELEGATE,
                          "kserve has no delegate '" + std::string(params.delegate) +
                              "', since the server chooses its device. Remove delegate.");
        return params.model_path;
    }

    Metadata askMetadata(const Deadline &deadline)
    {
        const Reply metadata = connection_.get(url_, deadline);
        const Reply ready = metadata.ok() ? connection_.get(url_ + "/ready", deadline) : metadata;
        if (ready.ok())
            return readMetadata(metadata.body);
        if (isDenial(ready))
            failDenied(ready);
        if (ready.status / 100 == 3 && served_.empty())
            throw Failure(NNPIPE_ERROR_MODEL, "the server redirects (" + wordsOf(ready) +
                                                  "), which is not followed. Give the final URL.");
        throw Failure(NNPIPE_ERROR_UNAVAILABLE,
                      "the server does not have the model ready (" + wordsOf(ready) +
                          "). Check the name and version in the URL, and the server's log.");
    }

    void checkModel(const Deadline &deadline)
    {
        const Metadata now = askMetadata(deadline);
        checkUnchanged(model_.inputs, now.inputs);
        checkUnchanged(model_.outputs, now.outputs);
    }

    /* Servers use 400 and 500 both for a wrong request and for a model that is not there yet. */
    [[noreturn]] void explain(const Reply &reply, const std::string &request,
                              const Deadline &deadline)
    {
        if (isDenial(reply))
            failDenied(reply);
        if (!isAbsence(reply))
            checkModel(deadline);
        /* Shapes that have worked cannot be what is wrong. */
        if (isAbsence(reply) || served_.contains(request))
            throw Failure(NNPIPE_ERROR_UNAVAILABLE, "the server failed to run the model (" +
                                                        wordsOf(reply) + "). Check its log.");
        throw Failure(NNPIPE_ERROR_MODEL,
                      "the server refuses the input (" + wordsOf(reply) +
                          "). Check the input's size, the server's log, and that it takes binary "
                          "tensor data.");
    }

    /* Once it has worked, a new token may be on its way. The reply may repeat what was sent. */
    [[noreturn]] void failDenied(const Reply &reply) const
    {
        const bool anonymous = access_.token().empty() && access_.credentials().empty();
        throw Failure(served_.empty() ? NNPIPE_ERROR_MODEL : NNPIPE_ERROR_UNAVAILABLE,
                      "the server denies access (HTTP " + std::to_string(reply.status) + "). " +
                          (anonymous ? "Give a token" : "Check the URL's user, or the token") +
                          " in the file that the option token_file names, or in "
                          "NNPIPE_KSERVE_TOKEN.");
    }

    std::string wordsOf(const Reply &reply) const
    {
        const std::string complaint = access_.quote(readComplaint(reply.body));
        return "HTTP " + std::to_string(reply.status) + (complaint.empty() ? "" : ": " + complaint);
    }

    const std::string url_;
    const std::chrono::duration<double> timeout_;
    Access access_;
    Connection connection_;
    Metadata model_;
    std::vector<NnpipeTensorInfo> inputs_;
    std::vector<NnpipeTensorInfo> outputs_;
    std::string version_;
    uint64_t maxBatch_ = 0;
    /* The JSON of each kind of request that has been answered. */
    std::set<std::string> served_;
    bool inDoubt_ = false;
};

} // namespace

} // namespace nnpipe::kserve

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::kserve::RemoteModel>();
}
