// A branch needs controlflow. Both profiles can add 32-bit integers.
func.func @main(%c: tensor<i1>, %a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
  %out = "tosa.cond_if"(%c, %a, %b) ({
  ^then(%x: tensor<i32>, %y: tensor<i32>):
    %sum = tosa.add %x, %y : (tensor<i32>, tensor<i32>) -> tensor<i32>
    tosa.yield %sum : tensor<i32>
  }, {
  ^else(%x: tensor<i32>, %y: tensor<i32>):
    %difference = tosa.sub %x, %y : (tensor<i32>, tensor<i32>) -> tensor<i32>
    tosa.yield %difference : tensor<i32>
  }) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32>
  return %out : tensor<i32>
}
