"""Sum a tensor with ncnn's Reduction layer, whose shader uses subgroup arithmetic."""

import ncnn
import numpy as np

NETWORK = "7767517\n2 2\nInput in 0 1 in\nReduction sum 1 1 in out 0=0 1=1\n"

net = ncnn.Net()
net.opt.use_vulkan_compute = True
net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
net.set_vulkan_device(0)
net.load_param_mem(NETWORK)
net.load_model(ncnn.DataReader())
values = np.random.default_rng(0).integers(100, size=(8, 16, 33)).astype(np.float32)
with net.create_extractor() as extractor:
    extractor.input("in", ncnn.Mat(values).clone())
    assert np.array(extractor.extract("out")[1]).item() == values.sum()
del extractor, net
