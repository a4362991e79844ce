// A 16-bit product with a 48-bit sum needs int16.
func.func @main(%a: tensor<1x4x16xi16>, %b: tensor<1x16x8xi16>) -> tensor<1x4x8xi48> {
  %zp = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %sum = tosa.matmul %a, %b, %zp, %zp
      : (tensor<1x4x16xi16>, tensor<1x16x8xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x4x8xi48>
  return %sum : tensor<1x4x8xi48>
}
