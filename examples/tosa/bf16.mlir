// A bfloat16 product with a 32-bit sum needs bf16.
func.func @main(%a: tensor<1x4x16xbf16>, %b: tensor<1x16x8xbf16>) -> tensor<1x4x8xf32> {
  %zp = "tosa.const"() <{values = dense<0.0> : tensor<1xbf16>}> : () -> tensor<1xbf16>
  %sum = tosa.matmul %a, %b, %zp, %zp
      : (tensor<1x4x16xbf16>, tensor<1x16x8xbf16>, tensor<1xbf16>, tensor<1xbf16>) -> tensor<1x4x8xf32>
  return %sum : tensor<1x4x8xf32>
}
