// Needs version 1.1.draft, mx_common and mx_int8.
!block = !tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:!tosa.mxint8>
func.func @main(%x: tensor<4x32x!block>) -> tensor<2x64x!block> {
  %shape = tosa.const_shape {values = dense<[2, 64]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %out = tosa.reshape %x, %shape : (tensor<4x32x!block>, !tosa.shape<2>) -> tensor<2x64x!block>
  return %out : tensor<2x64x!block>
}
