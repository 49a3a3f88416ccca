#pragma once

#include <array>
#include <string>

#include "backends/common/adapter.h"
#include "backends/tflite/observer.h"

namespace nnpipe::backend::tflite {

/* One attempt to prepare a model, with one delegate or none. The model must outlive it. */
class Interpreter
{
public:
    Interpreter(const TfLiteModel &model, uint32_t threads, Owned<TfLiteDelegate> delegate);

    /* If not, takeComplaint() says why, and nothing else may be called. */
    bool ready() const { return ready_; }
    TfLiteInterpreter *get() const { return interpreter_.get(); }
    const Observer &observer() const { return observer_; }

    /* The first thing that the runtime said since the last call, after ": ", or nothing. */
    std::string takeComplaint();

private:
    static void report(void *self, const char *format, va_list arguments) noexcept;

    std::array<char, 500> complaint_ = {};
    /* The interpreter must go before both delegates. */
    Owned<TfLiteDelegate> delegate_;
    Observer observer_;
    Owned<TfLiteInterpreter> interpreter_;
    bool ready_ = false;
};

/* Throws a Failure for a model that cannot be prepared with any delegate. */
[[noreturn]] void refuseModel(const std::string &reason);

/* The text's first line after ": " and without a full stop, or nothing if it is empty. */
std::string asReason(const std::string &text);

} // namespace nnpipe::backend::tflite
