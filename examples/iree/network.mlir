// A small quantised network: a 3x3 convolution with a ReLU, and then a dense layer for each pixel.
// Its weights are random. The scales spread the results over the whole range of 8 bits.
// Ops with attributes are in MLIR's generic form, since IREE and the default toolchain read different short forms.
func.func @main(%image: tensor<1x16x16x4xi8>) -> tensor<1x256x16xi8> {
  %zero8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %zero32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>

  %filters = "tosa.const"() <{values = dense<"0x2A6FFAC6C2FC45FE2085AA61111FF9BBEF13F521C2A0CB23754FDE4E01E69D9DF33C6DF48963266A6512A93500ED8FA660373C7068D6906FEFA92D9137499693153AAD1342D9ECF8AA42AF7C2C87128D024499BFDD729847423AF597BF9CD1A5548503F9AA706DDC146474EBEC17419CE27AA722FDBA7866D710EE634504EF632612FE63D51FED5CAC0B1A3F5AE52310CDA63246C2FB1C63C43AF52CA6B2EC5D18B3FA6479B8D147CC510657C0FB0E76D2412474C0E3B31B7058AFE798DAD1F0D3F7C368EC97FAF9DF2713D73279FC2611BDC2AB83B64CCBF1A0378E422A71631512643D3CF07A3BE919FE1CADB8D362698799BDE9ECA34A565CE32778F6684CD654F0B06A87914232C237E986DF37F30CAE5D395B3152AB451C8EF7E5C92218"> : tensor<8x3x3x4xi8>}> : () -> tensor<8x3x3x4xi8>
  %bias = "tosa.const"() <{values = dense<[3056, -3213, -547, -2718, 175, 3539, 2420, 1677]> : tensor<8xi32>}> : () -> tensor<8xi32>
  %image_zp = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %sums = "tosa.conv2d"(%image, %filters, %bias, %image_zp, %zero8)
      <{acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}>
      : (tensor<1x16x16x4xi8>, tensor<8x3x3x4xi8>, tensor<8xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x16x16x8xi32>

  // Each channel has a scale of its own.
  %multipliers = "tosa.const"() <{values = dense<[1668192729, 2107567203, 1551385205, 1758828805, 1218969095, 1182009262, 1631082831, 1248417705]> : tensor<8xi32>}> : () -> tensor<8xi32>
  %shifts = "tosa.const"() <{values = dense<[39, 40, 39, 39, 40, 39, 40, 39]> : tensor<8xi8>}> : () -> tensor<8xi8>
  %feature_zp = "tosa.const"() <{values = dense<-64> : tensor<1xi8>}> : () -> tensor<1xi8>
  %scaled = "tosa.rescale"(%sums, %multipliers, %shifts, %zero32, %feature_zp)
      <{scale32 = true, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>,
        per_channel = true, input_unsigned = false, output_unsigned = false}>
      : (tensor<1x16x16x8xi32>, tensor<8xi32>, tensor<8xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x16x16x8xi8>
  %features = "tosa.clamp"(%scaled) <{min_val = -64 : i8, max_val = 127 : i8}> : (tensor<1x16x16x8xi8>) -> tensor<1x16x16x8xi8>

  %shape = "tosa.const_shape"() <{values = dense<[1, 256, 8]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %pixels = tosa.reshape %features, %shape : (tensor<1x16x16x8xi8>, !tosa.shape<3>) -> tensor<1x256x8xi8>
  %weights = "tosa.const"() <{values = dense<"0x4E9DE4BB384EC54FE0F48A04CAFC94A6BD501163A50AA8187992BEE56CA9DB7FA06D7469F61AE4A35E8E7FAE1C1922F1F97F90DC91201AB2CF2D7F460069C48BCEB50C96EE33C53F0E51F9AD1C8E42E136B18596DE1BF074A233525C079139BBAC283BB911C0AD335B68294313C2CC6EF3B24CE60C7A37B93710A2F9334C24CC"> : tensor<1x8x16xi8>}> : () -> tensor<1x8x16xi8>
  %products = tosa.matmul %pixels, %weights, %feature_zp, %zero8
      : (tensor<1x256x8xi8>, tensor<1x8x16xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x256x16xi32>

  %multiplier = "tosa.const"() <{values = dense<1518500250> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<38> : tensor<1xi8>}> : () -> tensor<1xi8>
  %score_zp = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %scores = "tosa.rescale"(%products, %multiplier, %shift, %zero32, %score_zp)
      <{scale32 = true, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>,
        per_channel = false, input_unsigned = false, output_unsigned = false}>
      : (tensor<1x256x16xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x256x16xi8>
  return %scores : tensor<1x256x16xi8>
}
