#include "model/output_steps.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/error.h"

namespace nnpipe {

namespace {

size_t product(Shape::const_iterator first, Shape::const_iterator last)
{
    return std::accumulate(first, last, size_t{1}, std::multiplies<>());
}

Tensor allocate(TensorInfo info, MemoryPool &pool)
{
    auto memory = pool.acquire(info.bytes());
    return {std::move(info), std::move(memory)};
}

Tensor asFloats(const Tensor &tensor, MemoryPool &pool)
{
    Tensor floats = allocate({tensor.info.name, DataType::Float32, tensor.info.shape}, pool);
    tensor.copyReals(reinterpret_cast<float *>(floats.memory->data()));
    return floats;
}

/* Copies `length` indices of an axis from one tensor into another that differs only on that axis.
 */
void copyAlong(size_t axis, int64_t length, const Tensor &from, int64_t fromIndex, const Tensor &to,
               int64_t toIndex)
{
    const Shape &shape = from.info.shape;
    const size_t inner = product(shape.begin() + axis + 1, shape.end()) * sizeOf(from.info.type);
    for (size_t outer = 0; outer < product(shape.begin(), shape.begin() + axis); outer++)
        std::memcpy(to.memory->data() + (outer * to.info.shape[axis] + toIndex) * inner,
                    from.memory->data() + (outer * shape[axis] + fromIndex) * inner,
                    length * inner);
}

class StepRunner
{
public:
    StepRunner(const OutputStep &step, const std::string &origin, const Tensors &outputs,
               MemoryPool &pool)
        : step_(step), origin_(origin), outputs_(outputs), pool_(pool)
    {
    }

    Tensors run() const
    {
        Tensors result;
        if (step_.kind == OutputStep::Kind::Merge)
            return merge();
        if (step_.kind == OutputStep::Kind::Rows)
            return {joinRows()};
        if (step_.kind == OutputStep::Kind::Order) {
            for (const int64_t index : step_.numbers)
                result.push_back(at(index));
            return result;
        }

        at(static_cast<int64_t>(step_.output.value_or(0)));
        for (size_t i = 0; i < outputs_.size(); i++) {
            if (step_.output.value_or(i) != i)
                result.push_back(outputs_[i]);
            else if (step_.kind == OutputStep::Kind::Split)
                split(outputs_[i], result);
            else if (step_.kind == OutputStep::Kind::Pick)
                result.push_back(pick(outputs_[i]));
            else
                result.push_back(reshapeOrTranspose(outputs_[i]));
        }
        return result;
    }

private:
    void require(bool holds, const char *cause) const
    {
        if (!holds)
            throw Error(ErrorKind::Settings,
                        "{}: in '{}', {}. At that step the outputs are {}. Correct it; outputs and "
                        "axes count from 0.",
                        origin_, step_.text, cause, describe(outputs_));
    }

    const Tensor &at(int64_t index) const
    {
        require(index < std::ssize(outputs_), "there is no such output");
        return outputs_[index];
    }

    Tensor reshapeOrTranspose(Tensor tensor) const
    {
        const std::vector<int64_t> &numbers = step_.numbers;
        if (step_.kind == OutputStep::Kind::Reshape) {
            require(product(numbers.begin(), numbers.end()) == tensor.info.elements(),
                    "the number of elements would change");
            tensor.info.shape = numbers;
            return tensor;
        }
        std::vector<int64_t> axes(tensor.info.shape.size());
        std::iota(axes.begin(), axes.end(), 0);
        require(std::is_permutation(axes.begin(), axes.end(), numbers.begin(), numbers.end()),
                "each axis must come once");
        return transposed(tensor, numbers, pool_);
    }

    void split(const Tensor &whole, Tensors &pieces) const
    {
        const auto axis = static_cast<size_t>(step_.numbers[0]);
        require(axis < whole.info.shape.size(), "there is no such axis");
        require(std::accumulate(step_.numbers.begin() + 1, step_.numbers.end(), int64_t{0}) ==
                    whole.info.shape[axis],
                "the sizes do not add up to the axis");
        int64_t first = 0;
        for (size_t i = 1; i < step_.numbers.size(); first += step_.numbers[i++]) {
            TensorInfo info = whole.info;
            info.name += fmt::format(".{}", i - 1);
            info.shape[axis] = step_.numbers[i];
            pieces.push_back(allocate(std::move(info), pool_));
            copyAlong(axis, step_.numbers[i], whole, first, pieces.back(), 0);
        }
    }

    /* The result takes the place of the first that is listed, and the others go. */
    Tensors merge() const
    {
        const auto axis = static_cast<size_t>(step_.numbers[0]);
        const std::vector<int64_t> indices(step_.numbers.begin() + 1, step_.numbers.end());
        TensorInfo info = at(indices[0]).info;
        require(axis < info.shape.size(), "there is no such axis");
        info.shape[axis] = 0;
        bool alike = true;
        for (const int64_t index : indices) {
            const TensorInfo &piece = at(index).info;
            Shape others = piece.shape;
            require(others.size() == info.shape.size(), "the outputs differ in rank");
            others[axis] = info.shape[axis];
            require(others == info.shape, "the outputs differ on another axis");
            info.shape[axis] += piece.shape[axis];
            alike = alike && piece.type == info.type && piece.quantization == info.quantization;
        }

        const Tensor merged =
            allocate(alike ? info : TensorInfo{info.name, DataType::Float32, info.shape}, pool_);
        int64_t first = 0;
        for (const int64_t index : indices) {
            const int64_t length = at(index).info.shape[axis];
            copyAlong(axis, length, alike ? at(index) : asFloats(at(index), pool_), 0, merged,
                      first);
            first += length;
        }

        Tensors result;
        for (int64_t i = 0; i < std::ssize(outputs_); i++) {
            if (i == indices[0] || std::find(indices.begin(), indices.end(), i) == indices.end())
                result.push_back(i == indices[0] ? merged : outputs_[i]);
        }
        return result;
    }

    /* The largest output has the boxes, and so the number of rows. Those not listed go. */
    Tensor joinRows() const
    {
        const auto lastSide = [](const TensorInfo &info) {
            return info.shape.empty() ? 1 : info.shape.back();
        };
        std::vector<int64_t> indices = step_.numbers;
        /* Whoever wrote the list may not have known how many outputs there are. */
        std::erase_if(indices, [&](int64_t index) { return index >= std::ssize(outputs_); });
        require(!indices.empty(), "there is no such output");
        const TensorInfo &boxes =
            at(std::ranges::max(indices, {}, [&](int64_t index) {
                return std::pair(at(index).info.elements(), lastSide(at(index).info));
            })).info;
        require(lastSide(boxes) > 0, "no output has any columns");
        const int64_t rows = static_cast<int64_t>(boxes.elements()) / lastSide(boxes);

        Tensors pieces;
        OutputStep merging = {step_.text, OutputStep::Kind::Merge, {}, {1}};
        for (const int64_t index : indices) {
            Tensor &piece = pieces.emplace_back(at(index));
            const auto elements = static_cast<int64_t>(piece.info.elements());
            require(rows > 0 ? elements % rows == 0 : elements == 0,
                    "the outputs differ in their number of rows");
            piece.info.shape = {rows, rows > 0 ? elements / rows
                                               : std::max<int64_t>(lastSide(piece.info), 1)};
            merging.numbers.push_back(std::ssize(pieces) - 1);
        }
        return StepRunner(merging, origin_, pieces, pool_).merge().front();
    }

    Tensor pick(const Tensor &whole) const
    {
        require(!whole.info.shape.empty(), "the output has no columns");
        std::vector<int64_t> columns = step_.numbers;
        const int64_t highest = std::ranges::max(columns);
        require(highest < whole.info.shape.back(), "there is no such column");
        if (columns.back() == OutputStep::kTheRest) {
            columns.pop_back();
            for (int64_t column = highest + 1; column < whole.info.shape.back(); column++)
                columns.push_back(column);
        }

        TensorInfo info = whole.info;
        info.shape.back() = std::ssize(columns);
        Tensor picked = allocate(std::move(info), pool_);
        for (size_t i = 0; i < columns.size(); i++)
            copyAlong(whole.info.shape.size() - 1, 1, whole, columns[i], picked,
                      static_cast<int64_t>(i));
        return picked;
    }

    const OutputStep &step_;
    const std::string &origin_;
    const Tensors &outputs_;
    MemoryPool &pool_;
};

} // namespace

Tensor transposed(const Tensor &tensor, const std::vector<int64_t> &order, MemoryPool &pool)
{
    const Shape &old = tensor.info.shape;
    TensorInfo info = tensor.info;
    std::vector<size_t> steps;
    for (size_t axis = 0; axis < order.size(); axis++) {
        info.shape[axis] = old[order[axis]];
        steps.push_back(product(old.begin() + order[axis] + 1, old.end()));
    }

    Tensor result = allocate(std::move(info), pool);
    tensor.visit([&]<typename T>(const T *from) {
        T *to = reinterpret_cast<T *>(result.memory->data());
        /* An odometer over the new axes, with the place in the old tensor beside it. */
        std::vector<int64_t> index(order.size());
        for (size_t done = 0, at = 0, all = tensor.info.elements(); done < all; done++) {
            to[done] = from[at];
            for (size_t axis = order.size(); axis-- > 0;) {
                at += steps[axis];
                if (++index[axis] < result.info.shape[axis])
                    break;
                at -= steps[axis] * std::exchange(index[axis], 0);
            }
        }
    });
    return result;
}

Tensors rearrange(Tensors outputs, const Setting<std::vector<OutputStep>> &steps, MemoryPool &pool)
{
    constexpr size_t kMostOutputs = 256;
    for (Tensor &output : outputs) {
        if (!output.info.channels.each.empty())
            output = asFloats(output, pool);
    }
    for (const OutputStep &step : *steps) {
        outputs = StepRunner(step, steps.origin(), outputs, pool).run();
        if (outputs.size() > kMostOutputs)
            throw Error(ErrorKind::Settings, "{}: '{}' makes more than {} outputs. Use fewer.",
                        steps.origin(), step.text, kMostOutputs);
    }
    return outputs;
}

} // namespace nnpipe
