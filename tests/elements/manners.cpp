#include "manners.h"

#include <clocale>
#include <csignal>

#include <unistd.h>

#include <gmock/gmock.h>

#include "gst/common/handles.h"

namespace nnpipe::test {

namespace {

std::vector<std::string> stateOfTheProcess()
{
    std::vector<std::string> state = {std::setlocale(LC_ALL, nullptr), std::locale().name()};
    for (char **variable = environ; *variable; variable++)
        state.emplace_back(*variable);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int signal = 1; signal <= SIGSYS; signal++) {
        struct sigaction action = {};
        sigaction(signal, nullptr, &action);
        state.push_back(std::to_string(reinterpret_cast<uintptr_t>(action.sa_handler)) +
                        (sigismember(&blocked, signal) ? " blocked" : ""));
    }
    return state;
}

class Watch : public testing::Environment
{
public:
    void begin()
    {
        if (!before_.empty())
            return;
        g_setenv("NNPIPE_BACKEND_PATH", BACKEND_FOLDER, TRUE);
        g_setenv("GST_TRACERS", "leaks", TRUE);
        g_log_set_always_fatal(
            static_cast<GLogLevelFlags>(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING));
        gst_init(nullptr, nullptr);
        GList *tracers = gst_tracing_get_active_tracers();
        ASSERT_EQ(g_list_length(tracers), 1) << "the leaks tracer is not running";
        tracer_.reset(GST_OBJECT(tracers->data));
        g_list_free(tracers);

        before_ = stateOfTheProcess();
        ASSERT_TRUE(ObjectPtr<GstPlugin>(gst_plugin_load_file(PLUGIN_FILE, nullptr)));
    }

private:
    void TearDown() override
    {
        if (before_.empty())
            return;
        EXPECT_THAT(stateOfTheProcess(), testing::ContainerEq(before_));
        /* A task's thread lets go of it a moment after it has been joined. */
        gst_task_cleanup_all();
        GstStructure *given = nullptr;
        g_signal_emit_by_name(tracer_.get(), "get-live-objects", &given);
        const StructurePtr alive(given);
        const GValue *list = gst_structure_get_value(given, "live-objects-list");
        for (guint i = 0; i < gst_value_list_get_size(list); i++) {
            const GstStructure *entry = gst_value_get_structure(gst_value_list_get_value(list, i));
            const GValue *object = gst_structure_get_value(entry, "object");
            /* GStreamer 1.28 lists the registry's own, and the list takes over their references. */
            if (G_VALUE_HOLDS(object, GST_TYPE_PLUGIN) ||
                G_VALUE_HOLDS(object, GST_TYPE_PLUGIN_FEATURE))
                g_object_ref(g_value_get_object(object));
            else
                ADD_FAILURE() << "leaked: " << StringPtr(gst_structure_to_string(entry)).get();
        }
    }

    ObjectPtr<GstObject> tracer_;
    std::vector<std::string> before_;
};

auto *const kWatch = static_cast<Watch *>(testing::AddGlobalTestEnvironment(new Watch));

} // namespace

void loadPluginUnderWatch()
{
    kWatch->begin();
}

} // namespace nnpipe::test
