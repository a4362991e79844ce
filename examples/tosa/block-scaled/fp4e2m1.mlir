// Needs version 1.1.draft, mx_common and mx_fp4e2m1.
!block = !tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f4E2M1FN>
func.func @main(%x: tensor<4x32x!block>) -> tensor<2x64x!block> {
  %shape = tosa.const_shape {values = dense<[2, 64]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %out = tosa.reshape %x, %shape : (tensor<4x32x!block>, !tosa.shape<2>) -> tensor<2x64x!block>
  return %out : tensor<2x64x!block>
}
