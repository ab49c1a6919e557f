"""The ONNX operators that our graphs may use, from the tables in onnx-tensorrt's docs/operators.md."""

# Each is in the tables of both TensorRT 8.4 and 10.15, on either side of 10.3.
_ENCODER = """Add BatchNormalization Cast Clip Concat Constant DequantizeLinear Div Expand Flatten Gather Gemm
Identity MatMul Mul QuantizeLinear Range ReduceL2 ReduceMax ReduceMean ReduceSum Relu Reshape Shape Slice Softmax Sub
Sum Unsqueeze"""
# So are these, but for LayerNormalization and Mod, which 8.4 lacks and 9.2 has.
_IMAGE_MODELS = "ConstantOfShape Conv Equal Erf LayerNormalization Mod Squeeze Tanh Tile Transpose Where"
# These are in the table of TensorRT 8.4 too. Resize is in its nearest mode.
_SAM = "ConvTranspose Cos MaxPool Neg Pad Resize Sigmoid Sin Split"

ENCODER, IMAGE_MODELS, SAM = (set(names.split()) for names in (_ENCODER, _IMAGE_MODELS, _SAM))
