from pathlib import Path

from support import models, protobuf_models, routes, tflite
from support.routes import Route, Setup


def ir_layer(number, kind, data, inputs, output, name=""):
    def port(index, shape, more=""):
        return f'<port id="{index}" {more}>{"".join(f"<dim>{n}</dim>" for n in shape)}</port>'

    text = f'<layer id="{number}" name="layer{number}" type="{kind}" version="opset1">'
    text += f"<data {data}/>" if data else ""
    if inputs:
        text += f"<input>{''.join(port(*entry) for entry in enumerate(inputs))}</input>"
    if output:
        more = 'precision="FP32"' + (f' names="{name}"' if name else "")
        text += f"<output>{port(len(inputs), output, more)}</output>"
    return text + "</layer>"


def ir_convolution(name="convolution.xml"):
    """The conformance model, with its weights in the .bin beside it."""
    picture, result = ([1, channels, routes.HEIGHT, routes.WIDTH] for channels in (3, 4))
    kernel, bias = [4, 3, 1, 1], [1, 4, 1, 1]

    def floats(shape):
        return f'element_type="f32" shape="{",".join(map(str, shape))}"'

    steps = 'strides="1,1" dilations="1,1" pads_begin="0,0" pads_end="0,0" auto_pad="explicit"'
    layers = [
        ir_layer(0, "Parameter", floats(picture), [], picture, "image"),
        ir_layer(1, "Const", floats(kernel) + ' offset="0" size="48"', [], kernel),
        ir_layer(2, "Convolution", steps, [picture, kernel], result),
        ir_layer(3, "Const", floats(bias) + ' offset="48" size="16"', [], bias),
        ir_layer(4, "Add", 'auto_broadcast="numpy"', [result, bias], result),
        ir_layer(5, "ReLU", "", [result], result, "values"),
        ir_layer(6, "Result", "", [result], None),
    ]
    wires = [(0, 0, 2, 0), (1, 0, 2, 1), (2, 2, 4, 0), (3, 0, 4, 1), (4, 2, 5, 0), (5, 1, 6, 0)]
    edge = '<edge from-layer="{}" from-port="{}" to-layer="{}" to-port="{}"/>'
    Path(name).write_text(
        f'<?xml version="1.0"?>\n<net name="convolution" version="11">'
        f"<layers>{''.join(layers)}</layers>"
        f"<edges>{''.join(edge.format(*wire) for wire in wires)}</edges></net>\n"
    )
    Path(name).with_suffix(".bin").write_bytes(routes.WEIGHTS.tobytes() + routes.BIAS.tobytes())
    return name


ROUTES = [
    Route("openvino", "ir", lambda: Setup(ir_convolution())),
    Route("openvino", "onnx", lambda: Setup(models.convolution())),
    Route("openvino", "tflite", lambda: Setup(tflite.convolution())),
    Route("openvino", "frozen", lambda: Setup(protobuf_models.convolution())),
]
