// Each 8-bit float has an extension of its own: fp8e4m3, and then fp8e5m2.
func.func @main(%x: tensor<32xf32>) -> tensor<32xf8E4M3FN> {
  %out = tosa.cast %x : (tensor<32xf32>) -> tensor<32xf8E4M3FN>
  return %out : tensor<32xf8E4M3FN>
}

// -----

func.func @main(%x: tensor<32xf32>) -> tensor<32xf8E5M2> {
  %out = tosa.cast %x : (tensor<32xf32>) -> tensor<32xf8E5M2>
  return %out : tensor<32xf8E5M2>
}
