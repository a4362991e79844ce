module attributes {tfl.schema_version = 3 : i32} {
  func.func @main(%arg0: tensor<?x4x4x2xf32>) -> tensor<?x3xf32> attributes {tf.entry_function = {inputs = "t0", outputs = "t11"}} {
    %0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %1 = tosa.const_shape  {values = dense<[-1, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %2 = "tosa.const"() <{values = dense<[[[[0.887496173, 0.363640606, -0.280984193, -0.125936091, 0.39526239, -0.879549086, 0.333533436, 0.341275752]]], [[[-0.579234898, -0.742147386, -0.369143307, -0.272578448, 0.14039354, -0.122796975, 0.976747691, -0.795910358]]], [[[-0.582246482, -0.677380979, 0.306216657, -0.493416786, -0.0673784539, -0.51114881, -0.682060838, -0.779249727]]]]> : tensor<3x1x1x8xf32>}> : () -> tensor<3x1x1x8xf32>
    %3 = tosa.const_shape  {values = dense<[-1, 1, 1, 8]> : tensor<4xindex>} : () -> !tosa.shape<4>
    %4 = "tosa.const"() <{values = dense<[0.312659174, -0.723634124, -0.606835305]> : tensor<3xf32>}> : () -> tensor<3xf32>
    %5 = "tosa.const"() <{values = dense<[[[[0.0976270064, 0.430378735], [0.205526754, 0.0897663683], [-0.152690396, 0.29178822]], [[-0.124825574, 0.78354603], [0.927325546, -0.233116969], [0.583450079, 0.0577898398]], [[0.136089116, 0.851193249], [-0.857927858, -0.82574141], [-0.959563195, 0.665239692]]], [[[0.556313515, 0.740024268], [0.957236707, 0.598317146], [-0.0770412758, 0.561058342]], [[-0.763451159, 0.279842049], [-0.713293433, 0.889337837], [0.0436966419, -0.170676127]], [[-0.470888764, 0.548467398], [-0.0876993388, 0.136867896], [-0.962420403, 0.235270992]]]]> : tensor<2x3x3x2xf32>}> : () -> tensor<2x3x3x2xf32>
    %6 = "tosa.const"() <{values = dense<[0.224191442, 0.233867988]> : tensor<2xf32>}> : () -> tensor<2xf32>
    %7 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
    %8 = tosa.conv2d %arg0, %5, %6, %7, %7 {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>} : (tensor<?x4x4x2xf32>, tensor<2x3x3x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x4x4x2xf32>
    %9 = tosa.clamp %8 {max_val = 3.40282347E+38 : f32, min_val = 0.000000e+00 : f32} : (tensor<?x4x4x2xf32>) -> tensor<?x4x4x2xf32>
    %10 = tosa.add %9, %arg0 : (tensor<?x4x4x2xf32>, tensor<?x4x4x2xf32>) -> tensor<?x4x4x2xf32>
    %11 = tosa.avg_pool2d %10, %7, %7 {acc_type = f32, kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>} : (tensor<?x4x4x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x2x2x2xf32>
    %12 = tosa.reshape %11, %3 : (tensor<?x2x2x2xf32>, !tosa.shape<4>) -> tensor<?x1x1x8xf32>
    %13 = tosa.conv2d %12, %2, %4, %7, %7 {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<?x1x1x8xf32>, tensor<3x1x1x8xf32>, tensor<3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x1x1x3xf32>
    %14 = tosa.reshape %13, %1 : (tensor<?x1x1x3xf32>, !tosa.shape<2>) -> tensor<?x3xf32>
    %15 = tosa.reduce_max %14 {axis = 1 : i32} : (tensor<?x3xf32>) -> tensor<?x1xf32>
    %16 = tosa.sub %14, %15 : (tensor<?x3xf32>, tensor<?x1xf32>) -> tensor<?x3xf32>
    %17 = tosa.exp %16 : (tensor<?x3xf32>) -> tensor<?x3xf32>
    %18 = tosa.reduce_sum %17 {axis = 1 : i32} : (tensor<?x3xf32>) -> tensor<?x1xf32>
    %19 = tosa.reciprocal %18 : (tensor<?x1xf32>) -> tensor<?x1xf32>
    %20 = tosa.mul %17, %19, %0 : (tensor<?x3xf32>, tensor<?x1xf32>, tensor<1xi8>) -> tensor<?x3xf32>
    return %20 : tensor<?x3xf32>
  }
}
